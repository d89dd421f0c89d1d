`default_nettype none

// A read-only memory with a registered output, which reset sets to FIRST.
module folded_rom #(
    parameter integer WIDTH = 8,
    parameter integer DEPTH = 4,
    parameter FILE = "",
    parameter [0:0] DISTRIBUTED = 1'b0,  // otherwise synthesis takes gates for a tiny one and block RAM for a large one
    parameter [WIDTH-1:0] FIRST = 0
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire                     read,
    input  wire [$clog2(DEPTH)-1:0] address,
    output reg  [        WIDTH-1:0] word
);
  wire [WIDTH-1:0] found;

  generate
    if (DISTRIBUTED) begin : distributed
      (* rom_style = "distributed" *) reg [WIDTH-1:0] words[0:DEPTH-1];
      initial if (FILE != "") $readmemh(FILE, words);
      assign found = words[address];
`ifdef YOSYS
      // Yosys makes gates of a true ROM, and maps those to as much as four times the LUTs that hold its bits.
      // With a write port that never writes, it takes LUT RAM, at 64 bits a LUT.
      reg never = 1'b0;
      always @(posedge clk) never <= never && address[0];
      always @(posedge clk) if (never) words[address] <= 0;
`endif
    end else begin : free
      reg [WIDTH-1:0] words[0:DEPTH-1];
      initial if (FILE != "") $readmemh(FILE, words);
      assign found = words[address];
    end
  endgenerate

  always @(posedge clk) begin
    if (reset) word <= FIRST;
    else if (read) word <= found;
  end
endmodule

`default_nettype wire
