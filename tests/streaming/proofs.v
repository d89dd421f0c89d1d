// Properties of the handshake blocks, for any data, any stalls and a reset at any time. Each module's `bad` must stay
// low. Its inputs are free, and are only masked as far as the block's contract asks.

// Beats leave in order with their data, and none is lost or made up; an offered beat stays until it is taken.
// One beat, picked at will, is followed through.
module in_order #(
    parameter WIDTH = 2,
    parameter PATIENCE = 2
) (
    input wire clk, reset, pick, enters, m_valid, m_ready,
    input wire [WIDTH-1:0] s_data, m_data,
    output wire bad
);
    reg [3:0] inside_now, ahead, starved;
    reg following, waiting;
    reg [WIDTH-1:0] followed, offered;
    wire leaves = m_valid && m_ready;

    assign bad = (m_valid && inside_now == 0)
        || (following && ahead == 0 && m_valid && m_data != followed)
        || (waiting && (!m_valid || m_data != offered))
        || starved > PATIENCE;

    always @(posedge clk) begin
        inside_now <= inside_now + enters - leaves;
        starved <= inside_now != 0 && !m_valid ? starved + 1 : 0;
        waiting <= m_valid && !m_ready;
        offered <= m_data;
        if (!following && enters && pick) {following, followed, ahead} <= {1'b1, s_data, inside_now - {3'd0, leaves}};
        else if (following && leaves) {following, ahead} <= {ahead != 0, ahead - 4'd1};
        if (reset) {inside_now, starved, following, waiting} <= 0;
    end
endmodule

// The first clock resets, whatever state the block woke up in.
module waking (input wire clk, again, output wire reset, awake);
    reg woken = 0;
    always @(posedge clk) woken <= 1;
    assign reset = !woken || again;
    assign awake = woken;
endmodule

module queue_proof #(parameter DEPTH = 1, NEED_BITS = 1, BYPASS = 0, REGISTERED = 0) (
    input wire clk, again, pick, wants, gives, m_ready,
    input wire [NEED_BITS-1:0] asked,
    input wire [1:0] s_data,
    output wire bad
);
    wire reset, awake, room, m_valid, disordered;
    wire [1:0] m_data;
    reg [3:0] owed, booked;
    wire [NEED_BITS-1:0] need = asked == 0 ? 1 : asked;
    wire claim = wants && room, push = gives && (owed != 0 || claim), pop = m_valid && m_ready;

    waking start (clk, again, reset, awake);
    qnn2rtl_queue #(.WIDTH(2), .DEPTH(DEPTH), .NEED_BITS(NEED_BITS), .BYPASS(BYPASS), .REGISTERED(REGISTERED)) block (.*);
    in_order #(.PATIENCE(REGISTERED)) order (.enters(push), .bad(disordered), .*);

    always @(posedge clk) begin
        owed <= reset ? 0 : owed + (claim ? need : 0) - push;
        booked <= reset ? 0 : booked + (claim ? need : 0) - pop;
    end
    assign bad = awake && (disordered || room != (booked + need - (BYPASS && pop) <= DEPTH));
endmodule

// Packing and then unpacking gives the same beats, and holds up the input only while the output is held up.
module converter_proof #(parameter PIECES = 2, GROUP = 2) (
    input wire clk, again, pick, s_valid, m_ready,
    input wire [1:0] s_data,
    output wire bad
);
    wire reset, awake, s_ready, m_valid, wide_valid, wide_ready, disordered;
    wire [1:0] m_data;
    wire [2*PIECES-1:0] wide;
    reg [2:0] place, piece;

    waking start (clk, again, reset, awake);
    qnn2rtl_pack #(.NARROW(2), .PIECES(PIECES), .GROUP(GROUP)) pack (
        .m_data(wide), .m_valid(wide_valid), .m_ready(wide_ready), .*);
    qnn2rtl_unpack #(.NARROW(2), .PIECES(PIECES), .GROUP(GROUP)) unpack (
        .s_data(wide), .s_valid(wide_valid), .s_ready(wide_ready), .*);
    in_order #(.PATIENCE(15)) order (.enters(s_valid && s_ready), .bad(disordered), .*);

    wire enters = s_valid && s_ready;
    wire completes = enters && (piece == PIECES - 1 || place == GROUP - 1);
    reg completed;
    always @(posedge clk) begin
        place <= reset || (enters && place == GROUP - 1) ? 0 : place + enters;
        piece <= reset || completes ? 0 : piece + enters;
        completed <= !reset && completes;
    end
    assign bad = awake && (disordered || (completed && !m_valid) || (!s_ready && !m_valid));
endmodule

// A line buffer never takes back an offer, keeps in step with its input, and is never stuck while it has work and room.
module slide_proof #(parameter SIZE = 3, INNER = 2, SPAN = 3, HEAD = 1, OUTPUTS = 3, STRIDE = 1) (
    input wire clk, again, offers, m_ready, s_data,
    output wire bad
);
    wire reset, awake, s_ready, m_valid;
    wire [SPAN-1:0] m_data;
    reg unanswered, waiting;
    reg [3:0] taken, given, stuck;
    wire s_valid = offers || unanswered;
    wire takes = s_valid && s_ready, gives = m_valid && m_ready;
    wire input_ends = takes && taken == SIZE * INNER - 1;
    wire output_ends = gives && given == OUTPUTS * INNER - 1;

    waking start (clk, again, reset, awake);
    qnn2rtl_slide #(.WIDTH(1), .SIZE(SIZE), .INNER(INNER), .SPAN(SPAN), .HEAD(HEAD), .OUTPUTS(OUTPUTS), .STRIDE(STRIDE))
        block (.*);

    // `lead` is the samples that have gone in, less those that have come out.
    reg signed [2:0] lead;
    always @(posedge clk) begin
        unanswered <= !reset && s_valid && !s_ready;
        waiting <= !reset && m_valid && !m_ready;
        taken <= reset || input_ends ? 0 : taken + takes;
        given <= reset || output_ends ? 0 : given + gives;
        lead <= reset ? 0 : lead + input_ends - output_ends;
        stuck <= !reset && m_ready && (s_valid || lead > 0) && !takes && !gives ? stuck + 1 : 0;
    end
    assign bad = awake && ((waiting && !m_valid) || lead > 1 || lead < -1 || stuck > (STRIDE - 1) * INNER);
endmodule
