`default_nettype none

// Multiplies a signed weight by one bit. A clock later, row = weight * digit + 2**(WEIGHT_BITS - 1).
module folded_gated_products #(
    parameter integer LANES = 2,
    parameter integer WEIGHT_BITS = 4
) (
    input  wire                         clk,
    input  wire [            LANES-1:0] digits,
    input  wire [LANES*WEIGHT_BITS-1:0] weights,
    output reg  [LANES*WEIGHT_BITS-1:0] rows
);
  localparam [WEIGHT_BITS-1:0] SIGN = 1 << (WEIGHT_BITS - 1);

  reg [LANES*WEIGHT_BITS-1:0] next_rows;
  integer i;

  always @* begin
    for (i = 0; i < LANES; i = i + 1) begin
      next_rows[i*WEIGHT_BITS+:WEIGHT_BITS] = SIGN ^ (weights[i*WEIGHT_BITS+:WEIGHT_BITS] & {WEIGHT_BITS{digits[i]}});
    end
  end

  always @(posedge clk) rows <= next_rows;
endmodule

`default_nettype wire
