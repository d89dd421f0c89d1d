// Whether a counter of COUNT values is at BOUND or past it, straight from a register.
`default_nettype none
module qnn2rtl_reached #(
    parameter COUNT = 4,
    parameter integer BOUND = 2,
    parameter BITS = COUNT > 1 ? $clog2(COUNT) : 1
) (
    input  wire            clk,
    input  wire            reset,
    input  wire            step,
    input  wire [BITS-1:0] value,
    input  wire            last,
    output wire            reached
);
    localparam [31:0] BEFORE = BOUND - 1;

    reg past;

    assign reached = BOUND <= 0 || (BOUND < COUNT && (BOUND == COUNT - 1 ? last : past));

    always @(posedge clk)
        if (reset) past <= 1'b0;
        else if (step) past <= !last && (past || &(value | ~BEFORE[BITS-1:0]));
endmodule
`default_nettype wire
