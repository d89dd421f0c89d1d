`default_nettype none

// Sends the PARTS parts of `parts` on consecutive clocks, lowest first, the first of them two clocks after `start`.
// `parts` must hold still from the clock after `start` until the last part is picked.
// Every BEATS parts make a round, whose last burst is cut short if need be.
module folded_serializer #(
    parameter integer BITS  = 8,
    parameter integer PARTS = 2,
    parameter integer BEATS = 3
) (
    input  wire                  clk,
    input  wire                  reset,
    input  wire                  start,
    input  wire [PARTS*BITS-1:0] parts,
    output reg                   valid,
    output reg  [      BITS-1:0] part
);
  reg busy;
  wire burst_ends, round_ends;
  wire [$clog2(PARTS)-1:0] index;
  wire [BITS-1:0] choices[0:PARTS-1];

  folded_counter #(.PERIOD(PARTS)) burst (
      .clk(clk), .reset(reset || round_ends), .step(busy), .count(index), .last(burst_ends)
  );

  genvar i;
  generate
    for (i = 0; i < PARTS; i = i + 1) begin : split
      assign choices[i] = parts[i*BITS+:BITS];
    end
    if (BEATS % PARTS == 0) begin : even
      assign round_ends = 1'b0;
    end else begin : ragged
      wire last;
      wire [$clog2(BEATS)-1:0] unused_beat;
      folded_counter #(.PERIOD(BEATS)) round (.clk(clk), .reset(reset), .step(busy), .count(unused_beat), .last(last));
      assign round_ends = busy && last;
    end
  endgenerate

  always @(posedge clk) begin
    busy  <= !reset && (start || (busy && !burst_ends && !round_ends));
    valid <= !reset && busy;
    part  <= choices[index];
  end
endmodule

`default_nettype wire
