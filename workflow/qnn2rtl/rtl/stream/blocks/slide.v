// Slides a window along one axis, a beat a clock. A chain of these makes windows in any number of dimensions.
//
// The input is SIZE rows of INNER beats. An output beat holds the same beat of SPAN consecutive rows, the oldest
// lowest. There are OUTPUTS rows of them: the first ends at input row HEAD, and each next one STRIDE rows further on.
// Rows off the input hold anything, for a later stage to replace.
//
// Rows past the input's end take clocks but no input. To hide those clocks, the first OVERLAP rows of the next input,
// which give no output, meanwhile enter the lines that have fallen free.
`default_nettype none
module qnn2rtl_slide #(
    parameter WIDTH = 8,
    parameter SIZE = 4,
    parameter INNER = 1,
    parameter SPAN = 3,
    parameter HEAD = 1,
    parameter OUTPUTS = 4,
    parameter STRIDE = 1,
    /* verilator lint_off UNUSEDPARAM */
    parameter STYLE = "distributed"
    /* verilator lint_on UNUSEDPARAM */
) (
    input  wire                  clk,
    input  wire                  reset,
    input  wire [WIDTH-1:0]      s_data,
    input  wire                  s_valid,
    output wire                  s_ready,
    output wire [SPAN*WIDTH-1:0] m_data,
    output wire                  m_valid,
    input  wire                  m_ready
);
    localparam LAST = HEAD + (OUTPUTS - 1) * STRIDE;
    localparam ROWS = LAST < SIZE ? SIZE : LAST + 1;
    localparam HIDDEN = HEAD < ROWS - SIZE ? HEAD : ROWS - SIZE;
    localparam OVERLAP = HIDDEN < SIZE ? HIDDEN : SIZE - 1;
    localparam LINES = SPAN == 1 ? 0 : OVERLAP > 0 ? OVERLAP : 1;
    localparam ROW_BITS = ROWS - OVERLAP > 1 ? $clog2(ROWS - OVERLAP) : 1;
    localparam EARLY_BITS = OVERLAP > 1 ? $clog2(OVERLAP) : 1;

    // `step` works through the rows from OVERLAP on, and `early_step` through those before.
    /* verilator lint_off UNUSEDSIGNAL */
    wire [ROW_BITS-1:0] row;
    wire [EARLY_BITS-1:0] early_row;
    wire early_step;
    /* verilator lint_on UNUSEDSIGNAL */
    wire row_ends, last_row, on_stride, primed, early_ready;

    wire past_input, past_head, past_outputs;
    wire gives = past_head && !past_outputs && on_stride;
    wire supplied = past_input || (primed && s_valid);
    wire unblocked = !gives || m_ready;
    wire step = supplied && unblocked;
    wire row_step = step && row_ends;

    assign m_valid = supplied && gives;
    assign s_ready = primed ? !past_input && unblocked : early_ready;
    assign m_data[(SPAN-1)*WIDTH +: WIDTH] = s_data;

    /* verilator lint_off PINCONNECTEMPTY */
    qnn2rtl_counter #(.COUNT(INNER)) beats (.clk(clk), .reset(reset), .step(step), .value(), .last(row_ends));
    qnn2rtl_counter #(.COUNT(ROWS - OVERLAP)) rows (
        .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row));
    qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(SIZE - OVERLAP)) past_input_mark (
        .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(past_input));
    qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(HEAD - OVERLAP)) past_head_mark (
        .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(past_head));
    qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(LAST + 1 - OVERLAP)) past_outputs_mark (
        .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(past_outputs));

    wire [(STRIDE > 1 ? $clog2(STRIDE) : 1)-1:0] phase;
    assign on_stride = ~|phase;
    qnn2rtl_counter #(.COUNT(STRIDE)) phases (
        .clk(clk), .reset(reset || (row_step && last_row)), .step(row_step && past_head), .value(phase), .last());

    genvar line;
    generate
        if (OVERLAP == 0) begin : in_turn
            assign primed = 1'b1;
            assign early_ready = 1'b0;
            assign early_step = 1'b0;
            assign early_row = 1'b0;
        end else begin : overlapped
            localparam BITS = $clog2(OVERLAP * INNER) + 1;
            localparam [31:0] ALL = -OVERLAP * INNER;

            reg done;
            reg [BITS-1:0] owed;  // negative while places are free
            wire early_row_ends, last_early_row, freeing, last_input;
            wire frees = step && freeing;
            wire input_ends = row_step && !past_input && last_input;

            assign primed = done;
            assign early_ready = owed[BITS-1] || frees;
            assign early_step = !done && s_valid && early_ready;

            qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(ROWS - 2 * OVERLAP)) freeing_mark (
                .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(freeing));
            qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(SIZE - 1 - OVERLAP)) last_input_mark (
                .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(last_input));
            qnn2rtl_counter #(.COUNT(INNER)) early_beats (
                .clk(clk), .reset(reset), .step(early_step), .value(), .last(early_row_ends));
            qnn2rtl_counter #(.COUNT(OVERLAP)) early_rows (
                .clk(clk), .reset(reset), .step(early_step && early_row_ends), .value(early_row),
                .last(last_early_row));

            always @(posedge clk) begin
                done <= !reset && (done ? !input_ends : early_step && early_row_ends && last_early_row);
                if (reset) owed <= ALL[BITS-1:0];
                else if (frees != early_step) owed <= owed + ({BITS{frees}} | ~({BITS{1'b1}} << 1));
            end
        end

        // The newest rows have a line each, as they fall free one by one. The rest share the last line.
        for (line = 0; line < LINES; line = line + 1) begin : lines
            localparam HELD = line == LINES - 1 ? SPAN - LINES : 1;
            localparam LOWEST = SPAN - 1 - line - HELD;
            localparam END = ROWS - LINES + line - OVERLAP;

            wire [31:0] early = {{(32 - EARLY_BITS){1'b0}}, early_row};
            wire filled, filling_ends, draining_ends;
            wire push = (early_step && early + 1 > line) || (step && !filling_ends);
            wire pop = (early_step && early > line) || (step && filled && !draining_ends);

            qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(1 - OVERLAP)) filled_mark (
                .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(filled));
            qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(END)) filling_ends_mark (
                .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(filling_ends));
            qnn2rtl_reached #(.COUNT(ROWS - OVERLAP), .BOUND(END + 1)) draining_ends_mark (
                .clk(clk), .reset(reset), .step(row_step), .value(row), .last(last_row), .reached(draining_ends));
            qnn2rtl_line #(.WIDTH(HELD * WIDTH), .LENGTH(INNER), .STYLE(STYLE)) memory (
                .clk(clk), .reset(reset), .push(push), .pop(pop),
                .newest(m_data[(LOWEST+1)*WIDTH +: HELD*WIDTH]), .oldest(m_data[LOWEST*WIDTH +: HELD*WIDTH]));
        end
    endgenerate
    /* verilator lint_on PINCONNECTEMPTY */
endmodule
`default_nettype wire
