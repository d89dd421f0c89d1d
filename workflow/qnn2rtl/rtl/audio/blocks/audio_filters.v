// A filter bank in one multiplier. Each bin takes LANES steps, and each lane sums one filter at a time: a step that
// `closes` its filter gives that energy 3 clocks later, and frees the lane.
`default_nettype none
module audio_filters #(
    parameter integer WIDTH = 8,
    parameter integer WEIGHT = 8,
    parameter integer ENERGY = 16,
    parameter integer LANES = 2
) (
    input  wire              clk,
    input  wire              reset,
    input  wire              x_valid,
    input  wire [ WIDTH-1:0] x,
    input  wire [WEIGHT-1:0] weight,
    input  wire              closes,
    output reg  [ENERGY-1:0] energy
);
  reg [1:0] valid, closing;
  reg [ENERGY-1:0] product, term;
  reg [LANES*ENERGY-1:0] sums;  // the lane whose turn it is comes lowest
  wire [ENERGY-1:0] total = sums[ENERGY-1:0] + term;
  /* verilator lint_off UNUSEDSIGNAL */
  wire [(LANES+1)*ENERGY-1:0] turned = {closing[1] ? {ENERGY{1'b0}} : total, sums};
  /* verilator lint_on UNUSEDSIGNAL */

  always @(posedge clk) begin
    product <= x * weight;
    term <= product;
    energy <= total;
    closing <= {closing[0], closes};
    valid <= reset ? 2'd0 : {valid[0], x_valid};
    if (reset) sums <= 0;
    else if (valid[1]) sums <= turned[(LANES+1)*ENERGY-1:ENERGY];
  end
endmodule
`default_nettype wire
