`default_nettype none

// Looks up a term for each digit of each lane, a clock later. Bit b of a term is TABLE[64 * b + {weight, digit}],
// which is one LUT. A lane has one weight, and DIGITS digits.
module folded_table_products #(
    parameter integer LANES = 2,
    parameter integer DIGITS = 2,
    parameter integer DIGIT_BITS = 1,
    parameter integer WEIGHT_BITS = 1,
    parameter integer TERM_BITS = 1,
    parameter [64*TERM_BITS-1:0] TABLE = 64'h6
) (
    input  wire                               clk,
    input  wire [LANES*DIGITS*DIGIT_BITS-1:0] digits,
    input  wire [      LANES*WEIGHT_BITS-1:0] weights,
    output reg  [ LANES*DIGITS*TERM_BITS-1:0] terms
);
  localparam integer ENTRIES = 1 << (WEIGHT_BITS + DIGIT_BITS);

  reg [LANES*DIGITS*TERM_BITS-1:0] found;
  reg [ENTRIES-1:0] column;
  integer i, b;

  always @* begin
    for (b = 0; b < TERM_BITS; b = b + 1) begin
      column = TABLE[64*b+:ENTRIES];
      for (i = 0; i < LANES * DIGITS; i = i + 1) begin
        found[i*TERM_BITS+b] = column[{weights[i/DIGITS*WEIGHT_BITS+:WEIGHT_BITS], digits[i*DIGIT_BITS+:DIGIT_BITS]}];
      end
    end
  end

  always @(posedge clk) terms <= found;
endmodule

`default_nettype wire
