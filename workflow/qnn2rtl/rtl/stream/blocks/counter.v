// Counts steps from 0 to COUNT - 1, then starts again.
`default_nettype none
module qnn2rtl_counter #(
    parameter COUNT = 2,
    parameter BITS = COUNT > 1 ? $clog2(COUNT) : 1
) (
    input  wire            clk,
    input  wire            reset,
    input  wire            step,
    output wire [BITS-1:0] value,
    output wire            last
);
    localparam [31:0] TOP = COUNT - 1;
    localparam WRAPS_ALONE = COUNT == 1 << BITS;

    reg [BITS-1:0] count;

    assign value = COUNT > 1 ? count : {BITS{1'b0}};
    // On the way up, TOP is the first value to have all of TOP's ones.
    assign last = &(value | ~TOP[BITS-1:0]);

    always @(posedge clk)
        if (reset || (step && last && !WRAPS_ALONE)) count <= {BITS{1'b0}};
        else if (step) count <= count + 1'b1;
endmodule
`default_nettype wire
