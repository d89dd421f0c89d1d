// One radix-2 stage of a delay-feedback FFT, on complex points that come as two words: real, then imaginary.
//
// Of each block of 2 * HALF words, the first half waits in memory. As the second half comes, the sums leave and the
// differences take the places of the first half. Those follow at a word a clock, whether or not more input comes.
//
// Between the stages of a radix-2^2 pair, the last quarter of the points is multiplied by -j. The first stage NEGATES
// their real parts, and the second SWAPS the parts that they meet, so their sums leave imaginary part first.
`default_nettype none
module audio_butterfly #(
    parameter integer WIDTH = 8,  // of the results; the input has one bit less
    parameter integer HALF = 4,
    parameter [0:0] NEGATES = 1'b0,
    parameter [0:0] SWAPS = 1'b0
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             x_valid,
    input  wire [WIDTH-2:0] x,
    output reg              y_valid,
    output reg  [WIDTH-1:0] y
);
  localparam integer BITS = $clog2(HALF);

  (* ram_style = "distributed" *) reg [WIDTH-1:0] words[0:HALF-1];
  reg [BITS+1:0] written;
  reg [BITS-1:0] read;
  reg draining;

  wire second_half = written[BITS];
  wire pairs = x_valid && second_half;
  wire [BITS-1:0] swap = {BITS{SWAPS && second_half && written[BITS+1]}} & ~({BITS{1'b1}} << 1);
  wire [WIDTH-1:0] stored = words[read^swap];
  wire [WIDTH-1:0] word = {x[WIDTH-2], x};

  // Memory holds each difference negated, which takes one adder and no multiplexer.
  wire negate = draining && !(NEGATES && read[BITS-1] && !read[0]);
  /* verilator lint_off UNUSEDSIGNAL */
  wire [WIDTH:0] result = {word & {WIDTH{!draining}}, negate} + {stored ^ {WIDTH{negate}}, negate};
  /* verilator lint_on UNUSEDSIGNAL */

  always @(posedge clk) begin
    if (x_valid) words[written[BITS-1:0]^swap] <= word - (stored & {WIDTH{second_half}});
    y <= result[WIDTH:1];
    if (reset) begin
      written <= 0;
      read <= 0;
      draining <= 1'b0;
      y_valid <= 1'b0;
    end else begin
      if (x_valid) written <= written + 1'b1;
      if (pairs || draining) read <= read + 1'b1;
      if (&read) draining <= pairs;
      y_valid <= pairs || draining;
    end
  end
endmodule
`default_nettype wire
