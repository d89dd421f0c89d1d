`default_nettype none

// START plus the sum of LENGTH signed products, modulo 2**SUM_BITS, LENGTH + 2 clocks later.
// Each link has the registers of one DSP slice: its operands, its product, and the sum that it hands on.
module folded_dsp_chain #(
    parameter integer LENGTH = 2,
    parameter integer A_BITS = 8,
    parameter integer B_BITS = 8,
    parameter integer SUM_BITS = 18,  // at least A_BITS + B_BITS
    parameter [SUM_BITS-1:0] START = 0
) (
    input  wire                     clk,
    input  wire [LENGTH*A_BITS-1:0] a,
    input  wire [LENGTH*B_BITS-1:0] b,
    output wire [     SUM_BITS-1:0] sum
);
  genvar i, j;
  generate
    for (i = 0; i < LENGTH; i = i + 1) begin : link
      // A link starts a clock after the one before it.
      for (j = 0; j <= i; j = j + 1) begin : skew
        reg signed [A_BITS-1:0] late_a;
        reg signed [B_BITS-1:0] late_b;
        if (j == 0) begin : head
          always @(posedge clk) late_a <= a[i*A_BITS+:A_BITS];
          always @(posedge clk) late_b <= b[i*B_BITS+:B_BITS];
        end else begin : rest
          always @(posedge clk) late_a <= skew[j-1].late_a;
          always @(posedge clk) late_b <= skew[j-1].late_b;
        end
      end

      reg signed [A_BITS+B_BITS-1:0] product;
      reg signed [SUM_BITS-1:0] partial;
      always @(posedge clk) product <= skew[i].late_a * skew[i].late_b;
      // Yosys finds the slice's adder only if the product is widened here, and implicitly.
      /* verilator lint_off WIDTHEXPAND */
      if (i == 0) begin : head
        always @(posedge clk) partial <= product + $signed(START);
      end else begin : rest
        always @(posedge clk) partial <= product + link[i-1].partial;
      end
      /* verilator lint_on WIDTHEXPAND */
    end
  endgenerate

  assign sum = link[LENGTH-1].partial;
endmodule

`default_nettype wire
