// Squares a real and then an imaginary part, and adds them unless REAL_ONLY. The result comes 2 clocks after the
// second part, and stays until the next.
`default_nettype none
module audio_power #(
    parameter integer WIDTH = 8,
    parameter [0:0] REAL_ONLY = 1'b0
) (
    input  wire                    clk,
    input  wire                    reset,
    input  wire                    x_valid,
    input  wire signed [WIDTH-1:0] x,
    output reg                     y_valid,
    output reg       [2*WIDTH-2:0] y
);
  reg is_imaginary, both;
  reg [2*WIDTH-2:0] square, real_square;

  always @(posedge clk) begin
    square <= x * x;
    real_square <= square;
    if (both) y <= REAL_ONLY ? real_square : real_square + square;
    is_imaginary <= !reset && (is_imaginary ^ x_valid);
    both <= !reset && x_valid && is_imaginary;
    y_valid <= !reset && both;
  end
endmodule
`default_nettype wire
