`default_nettype none

// Multiplies a signed weight by each two-bit digit of its lane, less one: by -1, 0, 1 or 2, which needs no adder.
// A clock later, row + carry = weight * (digit - 1) + 2**WEIGHT_BITS, and neither is negative.
// Two neighbouring bits of a row read five signals, so they fit one LUT6_2.
module folded_booth_products #(
    parameter integer LANES = 2,
    parameter integer DIGITS = 2,
    parameter integer WEIGHT_BITS = 4
) (
    input  wire                                    clk,
    input  wire [              LANES*DIGITS*2-1:0] digits,
    input  wire [           LANES*WEIGHT_BITS-1:0] weights,
    output reg  [LANES*DIGITS*(WEIGHT_BITS+1)-1:0] rows,
    output reg  [                LANES*DIGITS-1:0] carries
);
  localparam integer ROW_BITS = WEIGHT_BITS + 1;
  localparam [ROW_BITS-1:0] SIGN = {1'b1, {WEIGHT_BITS{1'b0}}};

  reg [LANES*DIGITS*ROW_BITS-1:0] next_rows;
  reg [LANES*DIGITS-1:0] next_carries;
  reg [WEIGHT_BITS-1:0] weight;
  reg [1:0] digit;
  integer i;

  // Masks rather than a case: synthesis would turn the zero into a reset, with a control set for each row.
  always @* begin
    for (i = 0; i < LANES * DIGITS; i = i + 1) begin
      weight = weights[i/DIGITS*WEIGHT_BITS+:WEIGHT_BITS];
      digit = digits[2*i+:2];
      next_carries[i] = digit == 2'd0;
      next_rows[i*ROW_BITS+:ROW_BITS] = SIGN ^ (
          {ROW_BITS{digit == 2'd0}} & ~{weight[WEIGHT_BITS-1], weight}
        | {ROW_BITS{digit == 2'd2}} & {weight[WEIGHT_BITS-1], weight}
        | {ROW_BITS{digit == 2'd3}} & {weight, 1'b0});
    end
  end

  always @(posedge clk) begin
    rows <= next_rows;
    carries <= next_carries;
  end
endmodule

`default_nettype wire
