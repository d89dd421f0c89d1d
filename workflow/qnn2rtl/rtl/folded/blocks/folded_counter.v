`default_nettype none

// Counts steps from 0 to PERIOD - 1, over and over.
module folded_counter #(
    parameter integer PERIOD = 3,
    parameter integer BITS = PERIOD > 1 ? $clog2(PERIOD) : 1
) (
    input  wire            clk,
    input  wire            reset,
    input  wire            step,
    output reg  [BITS-1:0] count,
    output wire            last
);
  localparam integer LAST = PERIOD - 1;

  // No earlier count has all the ones of the last, so its zeros need no test.
  assign last = &(count | ~LAST[BITS-1:0]);

  always @(posedge clk) begin
    if (reset || (step && last)) count <= {BITS{1'b0}};
    else if (step) count <= count + 1'b1;
  end
endmodule

`default_nettype wire
