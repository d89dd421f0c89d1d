// A seeded pattern of stalls: stretches of random length that are closed, half open, mostly open or open.
`default_nettype none

module qnn2rtl_bench_stalls #(
    parameter [31:0] SALT = 1
) (
    input wire clk,
    input wire halt,
    input wire [31:0] seed,
    input wire [31:0] span,    // the longest stretch, in cycles; 0 never stalls
    input wire [31:0] closed,  // cycles to stay closed after a reset
    output reg go
);
  reg [31:0] random, left;
  reg [1:0] mood;

  function automatic [31:0] xorshift(input [31:0] state);
    begin
      xorshift = state ^ (state << 13);
      xorshift = xorshift ^ (xorshift >> 17);
      xorshift = xorshift ^ (xorshift << 5);
    end
  endfunction

  always @(posedge clk) begin
    if (halt) begin
      random <= ((seed + SALT) * 32'h9e3779b1) | 32'd1;
      left <= closed;
      mood <= 0;
      go <= span == 0;
    end else if (span != 0) begin
      random <= xorshift(random);
      go <= mood == 3 || (mood != 0 && random[7]) || (mood == 2 && random[13]);
      left <= left - 1;
      if (left == 0) begin
        mood <= random[31:30];
        left <= (random[27:0] % span) >> {random[29:28], 1'b0};
      end
    end
  end
endmodule

`default_nettype wire
