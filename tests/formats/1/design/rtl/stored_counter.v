// Counts steps from 0 to COUNT - 1, then starts again.
`default_nettype none
module stored_counter #(
    parameter COUNT = 2,
    parameter BITS = COUNT > 1 ? $clog2(COUNT) : 1
) (
    input  wire            clk,
    input  wire            reset,
    input  wire            step,
    output wire [BITS-1:0] value,
    output wire            last
);
    localparam [31:0] NEXT_TO_LAST = COUNT - 2;
    localparam WRAPS_ALONE = COUNT == 1 << BITS;

    reg [BITS-1:0] count;
    reg at_last;

    assign value = COUNT > 1 ? count : {BITS{1'b0}};
    assign last = COUNT == 1 || (COUNT <= 3 ? count[BITS-1] : at_last);

    always @(posedge clk) begin
        if (reset || (step && last && !WRAPS_ALONE)) count <= {BITS{1'b0}};
        else if (step) count <= count + 1'b1;
        // On the way up, a value is the first to have all of its ones.
        if (reset) at_last <= 1'b0;
        else if (step) at_last <= !at_last && &(count | ~NEXT_TO_LAST[BITS-1:0]);
    end
endmodule
`default_nettype wire
