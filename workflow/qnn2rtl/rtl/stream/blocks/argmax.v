// The index of the largest of COUNT codes, which come one a step. Among equal codes the first wins, or the last if
// LAST_WINS. The result follows the last code by one clock.
`default_nettype none
module qnn2rtl_argmax #(
    parameter BITS = 4,
    parameter SIGNED = 0,
    parameter COUNT = 4,
    parameter LAST_WINS = 0,
    parameter INDEX_BITS = COUNT > 1 ? $clog2(COUNT) : 1
) (
    input  wire                  clk,
    input  wire                  reset,
    input  wire                  x_valid,
    input  wire [BITS-1:0]       x0,
    output reg                   y_valid,
    output reg  [INDEX_BITS-1:0] y
);
    reg [BITS-1:0] best;
    wire [INDEX_BITS-1:0] index;
    wire last;
    // The extra lowest bit settles a tie.
    wire [BITS:0] challenger = {x0, LAST_WINS != 0}, holder = {best, 1'b0};
    wire wins = SIGNED != 0 ? $signed(challenger) > $signed(holder) : challenger > holder;

    qnn2rtl_counter #(.COUNT(COUNT)) codes (.clk(clk), .reset(reset), .step(x_valid), .value(index), .last(last));

    always @(posedge clk) begin
        if (x_valid && (~|index || wins)) begin
            best <= x0;
            y <= index;
        end
        y_valid <= !reset && x_valid && last;
    end
endmodule
`default_nettype wire
