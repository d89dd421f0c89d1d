// Collects a frame's bands in any order, and gives them in order, a band a clock, from 2 clocks after `done`.
// A band that is never written is 0.
`default_nettype none
module audio_collect #(
    parameter integer WIDTH = 8,
    parameter integer BANDS = 4,
    parameter integer BITS = 2
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             write,
    input  wire [ BITS-1:0] band,
    input  wire [WIDTH-1:0] x,
    input  wire             done,
    output reg              y_valid,
    output reg  [WIDTH-1:0] y
);
  localparam [31:0] LAST = BANDS - 1;

  (* ram_style = "distributed" *) reg [WIDTH-1:0] words[0:(2<<BITS)-1];
  reg [BITS-1:0] read;
  reg page, reading;

  integer index;
  initial for (index = 0; index < 2 << BITS; index = index + 1) words[index] = 0;

  always @(posedge clk) begin
    if (write) words[{page, band}] <= x;
    y <= words[{!page, read}];
    read <= done ? 0 : read + 1'b1;
    page <= !reset && (page ^ done);
    reading <= !reset && (done || (reading && read != LAST[BITS-1:0]));
    y_valid <= !reset && reading;
  end
endmodule
`default_nettype wire
