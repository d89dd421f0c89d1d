// Counts the pieces of wide beats: PIECES to a beat, except that each GROUP pieces end a beat early.
`default_nettype none
module stored_pieces #(
    parameter PIECES = 2,
    parameter GROUP = PIECES,
    parameter BITS = PIECES > 1 ? $clog2(PIECES) : 1
) (
    input  wire            clk,
    input  wire            reset,
    input  wire            step,
    output wire [BITS-1:0] piece,
    output wire            last
);
    localparam [31:0] SHORT_LAST = (GROUP - 1) % PIECES;

    wire full, last_beat;
    wire early = GROUP % PIECES != 0 && last_beat && piece == SHORT_LAST[BITS-1:0];

    assign last = full || early;

    stored_counter #(.COUNT(PIECES)) pieces (
        .clk(clk), .reset(reset || (step && early)), .step(step), .value(piece), .last(full));
    /* verilator lint_off PINCONNECTEMPTY */
    stored_counter #(.COUNT((GROUP + PIECES - 1) / PIECES)) beats (
        .clk(clk), .reset(reset), .step(step && last), .value(), .last(last_beat));
    /* verilator lint_on PINCONNECTEMPTY */
endmodule
`default_nettype wire
