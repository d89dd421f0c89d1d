`default_nettype none

// Adds up the terms of DEPTH sums that take turns, modulo 2**BITS. Each sum begins at START.
// A clock after a step with `last`, `total` holds the finished sum, and keeps it until the next is finished.
module folded_accumulator #(
    parameter integer BITS = 8,
    parameter integer DEPTH = 1,
    parameter [BITS-1:0] START = 0,
    parameter integer TURN_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  wire                 clk,
    input  wire                 reset,
    input  wire                 step,
    input  wire                 first,
    input  wire                 last,
    input  wire [TURN_BITS-1:0] turn,
    input  wire [     BITS-1:0] term,
    output reg  [     BITS-1:0] total
);
  wire [BITS-1:0] earlier;
  wire [BITS-1:0] sum = term + earlier;

  always @(posedge clk) if (step && last) total <= sum;

  generate
    if (DEPTH == 1) begin : in_register
      // The flip-flops' own set and reset begin the next sum, so no multiplexer lies in the loop.
      reg [BITS-1:0] partial;
      wire unused = &{first, turn};
      assign earlier = partial;
      always @(posedge clk) begin
        if (reset || (step && last)) partial <= START;
        else if (step) partial <= sum;
      end
    end else begin : in_memory
      (* ram_style = "distributed" *) reg [BITS-1:0] partials[0:DEPTH-1];
      wire unused = reset;
      assign earlier = first ? START : partials[turn];
      always @(posedge clk) if (step) partials[turn] <= sum;
    end
  endgenerate
endmodule

`default_nettype wire
