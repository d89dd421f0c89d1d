// Watches one stream and writes a line a beat: the cycle and the data, in hexadecimal.
// A line "#" starts each run, and a line that starts with "!" ends it with a breach of the handshake.
`default_nettype none

module qnn2rtl_bench_recorder #(
    parameter WIDTH = 8,
    parameter BEATS = 1,
    parameter FRAMED = 1,  // whether there is a tlast to check
    parameter FILE = ""
) (
    input wire clk,
    input wire halt,
    input wire starting,
    input wire [39:0] now,
    input wire [31:0] samples,
    input wire [WIDTH-1:0] tdata,
    input wire tvalid,
    input wire tready,
    input wire tlast,
    output reg [31:0] received,  // whole samples
    output reg fault
);
  // One argument of $fwrite has a limited width under Verilator.
  localparam CHUNK = WIDTH > 1024 ? 1024 : (WIDTH + 7) / 8 * 8;
  localparam CHUNKS = (WIDTH + CHUNK - 1) / CHUNK;

  reg [CHUNKS*CHUNK-1:0] word;
  reg waiting, last;
  integer file, beat, chunk;

  initial file = $fopen(FILE, "wb");

  task breach(input [8*48-1:0] text);
    begin
      $fwrite(file, "!%0s\n", text);
      fault <= 1;
    end
  endtask

  always @(posedge clk) begin
    if (halt) begin
      if (starting) $fwrite(file, "#\n");
      beat <= 0;
      received <= 0;
      waiting <= 0;
      fault <= 0;
    end else if (!fault && (tvalid !== 0 || waiting)) begin
      if (tvalid !== 0 && tvalid !== 1) breach("has an undefined tvalid");
      else if (waiting && !tvalid) breach("drops tvalid before the beat is taken");
      else if (waiting && (tdata !== word[WIDTH-1:0] || tlast !== last)) breach("changes a beat before it is taken");
      else if (received == samples) breach("gives more beats than its inputs call for");
      else if (FRAMED && tlast !== (beat == BEATS - 1)) breach("has tlast on the wrong beat");
      else begin
        word = tdata;
        last = tlast;
        waiting <= !tready;
        if (tready) begin
          $fwrite(file, "%h", now);
          for (chunk = CHUNKS - 1; chunk >= 0; chunk = chunk - 1) $fwrite(file, "%h", word[chunk*CHUNK+:CHUNK]);
          $fwrite(file, "\n");
          beat <= beat == BEATS - 1 ? 0 : beat + 1;
          if (beat == BEATS - 1) received <= received + 1;
        end
      end
    end
  end
endmodule

`default_nettype wire
