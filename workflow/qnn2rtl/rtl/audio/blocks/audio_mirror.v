// Takes the POINTS results Z of a complex FFT in bit-reversed order. For each k from 0 to POINTS, it then gives the
// sum and the difference of Z[k] and the conjugate of Z[-k], real parts first, starting 3 clocks after the last word.
//
// With SWAPPED, the third of every four points comes imaginary part first.
`default_nettype none
module audio_mirror #(
    parameter integer WIDTH = 8,
    parameter integer POINTS = 8,
    parameter [0:0] SWAPPED = 1'b0,
    /* verilator lint_off UNUSEDPARAM */
    parameter STYLE = "block"
    /* verilator lint_on UNUSEDPARAM */
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             x_valid,
    input  wire [WIDTH-1:0] x,
    output reg              y_valid,
    output reg  [  WIDTH:0] sum,
    output reg  [  WIDTH:0] difference
);
  localparam integer BITS = $clog2(POINTS);

  // Two pages, so that one frame is written while the one before is read.
  (* ram_style = STYLE, no_rw_check *) reg [WIDTH-1:0] forward[0:4*POINTS-1];
  (* ram_style = STYLE, no_rw_check *) reg [WIDTH-1:0] backward[0:4*POINTS-1];
  reg [BITS+1:0] written, read;
  reg [WIDTH-1:0] ahead, mirrored;
  reg reading, fetched, imaginary;
  wire [BITS-1:0] point;

  genvar index;
  generate
    for (index = 0; index < BITS; index = index + 1) begin : reversed
      assign point[index] = written[BITS-index];
    end
  endgenerate

  wire page = written[BITS+1];
  wire [BITS+1:0] address = {page, point, written[0] ^ (SWAPPED && written[2:1] == 2'd2)};
  wire fills = x_valid && &written[BITS:0];
  wire [WIDTH+1:0] left = {ahead[WIDTH-1], ahead, 1'b1};
  wire [WIDTH+1:0] right = {mirrored[WIDTH-1], mirrored, 1'b0} ^ {(WIDTH + 2) {imaginary}};
  /* verilator lint_off UNUSEDSIGNAL */
  wire [WIDTH+1:0] plus = left + right, minus = left + ~right;
  /* verilator lint_on UNUSEDSIGNAL */

  always @(posedge clk) begin
    if (x_valid) forward[address] <= x;
    if (x_valid) backward[address] <= x;
    ahead <= forward[{!page, read[BITS:0]}];
    mirrored <= backward[{!page, -read[BITS:1], read[0]}];
    imaginary <= read[0];
    sum <= plus[WIDTH+1:1];
    difference <= minus[WIDTH+1:1];
    read <= fills ? 0 : read + 1'b1;
    if (reset) written <= 0;
    else if (x_valid) written <= written + 1'b1;
    reading <= !reset && (fills || (reading && !(read[BITS+1] && read[0])));
    fetched <= !reset && reading;
    y_valid <= !reset && fetched;
  end
endmodule
`default_nettype wire
