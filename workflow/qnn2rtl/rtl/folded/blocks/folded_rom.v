`default_nettype none

// A read-only memory with a registered output, which reset sets to FIRST.
module folded_rom #(
    parameter integer WIDTH = 8,
    parameter integer DEPTH = 4,
    parameter FILE = "",
    parameter [0:0] IN_LUTS = 1'b0,  // otherwise synthesis chooses, and takes block RAM for a large one
    parameter [WIDTH-1:0] FIRST = 0
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire                     read,
    input  wire [$clog2(DEPTH)-1:0] address,
    output reg  [        WIDTH-1:0] word
);
  generate
    if (IN_LUTS) begin : in_luts
      (* ram_block = "logic", rom_style = "distributed" *) reg [WIDTH-1:0] words[0:DEPTH-1];
      initial if (FILE != "") $readmemh(FILE, words);
      always @(posedge clk) begin
        if (reset) word <= FIRST;
        else if (read) word <= words[address];
      end
    end else begin : in_blocks
      reg [WIDTH-1:0] words[0:DEPTH-1];
      initial if (FILE != "") $readmemh(FILE, words);
      always @(posedge clk) begin
        if (reset) word <= FIRST;
        else if (read) word <= words[address];
      end
    end
  endgenerate
endmodule

`default_nettype wire
