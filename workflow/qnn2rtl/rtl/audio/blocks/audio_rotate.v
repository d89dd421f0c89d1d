// Multiplies pairs of words (a, b) by 2 x 2 matrices, in two multipliers: each result is a * p + b * q, plus
// `addend`, rounded by SHIFT places. The first comes 4 clocks after b, and the second one clock later.
//
// `factors` is {q, p} for one result, and must come one clock after its `step`; its `addend` two clocks after.
`default_nettype none
module audio_rotate #(
    parameter integer WIDTH = 8,
    parameter integer RESULT = 8,
    parameter integer UNIT = 16,
    parameter integer SHIFT = 16
) (
    input  wire                    clk,
    input  wire                    reset,
    input  wire                    x_valid,
    input  wire        [WIDTH-1:0] x,
    output wire                    step,
    input  wire       [2*UNIT+3:0] factors,
    input  wire signed [WIDTH-1:0] addend,
    output wire                    y_valid,
    output wire       [RESULT-1:0] y
);
  localparam integer SUM = WIDTH + UNIT + 2;
  localparam signed [SUM-1:0] HALF = 1 << (SHIFT - 1);

  reg is_second, loaded;
  reg [3:0] valid;
  reg signed [WIDTH-1:0] held, a, b, late_b;
  reg signed [UNIT+1:0] late_q;
  reg signed [SUM-1:0] first_product, second_product, partial;
  /* verilator lint_off UNUSEDSIGNAL */
  reg signed [SUM-1:0] total;
  /* verilator lint_on UNUSEDSIGNAL */

  wire load = x_valid && is_second;
  wire signed [UNIT+1:0] p = factors[UNIT+1:0];
  wire signed [SUM-1:0] start = $signed({{2{addend[WIDTH-1]}}, addend, {UNIT{1'b0}}}) + HALF;

  assign step = load || loaded;
  assign y_valid = valid[3];
  assign y = total[SHIFT+:RESULT];

  always @(posedge clk) begin
    if (x_valid) held <= x;
    if (load) a <= held;
    if (load) b <= x;
    late_b <= b;
    late_q <= factors[2*UNIT+3:UNIT+2];
    first_product <= a * p;
    second_product <= late_b * late_q;
    partial <= first_product + start;
    total <= second_product + partial;
    is_second <= !reset && (is_second ^ x_valid);
    loaded <= !reset && load;
    valid <= reset ? 4'd0 : {valid[2:0], step};
  end
endmodule
`default_nettype wire
