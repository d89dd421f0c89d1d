// Plays one input stream from a file of big-endian beats, which it repeats if need be, or passes on cocotb's beats.
`default_nettype none

module qnn2rtl_bench_player #(
    parameter WIDTH = 8,
    parameter BEATS = 1,
    parameter FILE = ""
) (
    input wire clk,
    input wire halt,
    input wire go,
    input wire [31:0] samples,
    input wire from_host,
    input wire [WIDTH-1:0] host_tdata,
    input wire host_tvalid,
    output wire host_tready,
    output reg [WIDTH-1:0] tdata = 0,
    output reg tvalid = 0,
    input wire tready,
    output reg tlast = 0,
    output reg undefined,  // tready was X or Z
    output wire done
);
  reg [(WIDTH + 7) / 8 * 8 - 1:0] word;
  reg [31:0] sent;  // whole samples
  integer file, status, beat;

  initial file = $fopen(FILE, "rb");
  assign host_tready = !halt && (!tvalid || tready);
  assign done = sent == samples && !tvalid;

  always @(posedge clk) begin
    if (halt) begin
      status = $fseek(file, 0, 0);
      beat <= 0;
      sent <= 0;
      tvalid <= 0;
      undefined <= 0;
    end else if (tvalid && tready !== 1) begin
      if (tready !== 0) undefined <= 1;
    end else if (sent != samples && (from_host ? host_tvalid : go)) begin
      if (from_host) begin
        word = host_tdata;
      end else begin
        status = $fread(word, file);
        if (status == 0) begin
          status = $fseek(file, 0, 0);
          status = $fread(word, file);
        end
      end
      tdata <= word[WIDTH-1:0];
      tvalid <= 1;
      tlast <= beat == BEATS - 1;
      beat <= beat == BEATS - 1 ? 0 : beat + 1;
      if (beat == BEATS - 1) sent <= sent + 1;
    end else if (tvalid) begin
      // Spoil the beat once it is taken, so that a design that reads it late shows.
      tdata <= ~tdata;
      tlast <= !tlast;
      tvalid <= 0;
    end
  end
endmodule

`default_nettype wire
