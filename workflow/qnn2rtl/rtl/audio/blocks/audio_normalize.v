// Finds the place of the leading one, and the KEPT bits behind it, in PLACES clocks. Both are 0 for 0.
`default_nettype none
module audio_normalize #(
    parameter integer PLACES = 4,
    parameter integer KEPT = 2
) (
    input  wire                   clk,
    input  wire [(1<<PLACES)-1:0] x,
    output wire [     PLACES-1:0] exponent,
    output wire [       KEPT-1:0] mantissa
);
  localparam integer WIDTH = (1 << PLACES) + KEPT;

  // Each stage halves the span in which the leading one can lie; synthesis drops the bits that then go unread.
  /* verilator lint_off UNUSEDSIGNAL */
  reg [PLACES*WIDTH-1:0] shifted;
  reg [PLACES*PLACES-1:0] found;
  wire [(PLACES+1)*WIDTH-1:0] values = {shifted, x, {KEPT{1'b0}}};
  wire [(PLACES+1)*PLACES-1:0] places = {found, {PLACES{1'b0}}};
  /* verilator lint_on UNUSEDSIGNAL */

  genvar stage;
  generate
    for (stage = 0; stage < PLACES; stage = stage + 1) begin : stages
      localparam integer SPAN = 1 << (PLACES - 1 - stage);
      wire [WIDTH-1:0] value = values[stage*WIDTH+:WIDTH];
      wire in_top = |value[WIDTH-1-:SPAN];

      always @(posedge clk) begin
        shifted[stage*WIDTH+:WIDTH] <= in_top ? value : value << SPAN;
        found[stage*PLACES+:PLACES] <= places[stage*PLACES+:PLACES] | ({PLACES{in_top}} & SPAN[PLACES-1:0]);
      end
    end
  endgenerate

  assign exponent = found[(PLACES-1)*PLACES+:PLACES];
  assign mantissa = shifted[PLACES*WIDTH-2-:KEPT];
endmodule
`default_nettype wire
