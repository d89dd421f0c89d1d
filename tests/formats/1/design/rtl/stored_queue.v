// A FIFO whose places are booked ahead, so that the pipeline that fills it never has to stop.
//
// While `room` is high, `claim` books `need` places. Each is filled by one `push`, in that clock or any later one.
// A beat is offered one clock after its push, or two if REGISTERED. Its place can be booked again one clock after it
// is taken; with DEPTH 1 and BYPASS, in that same clock.
`default_nettype none
module stored_queue #(
    parameter WIDTH = 8,
    parameter DEPTH = 4,
    parameter NEED_BITS = 1,
    parameter BYPASS = 0,
    parameter REGISTERED = 0,
    /* verilator lint_off UNUSEDPARAM */
    parameter STYLE = "distributed"
    /* verilator lint_on UNUSEDPARAM */
) (
    input  wire                 clk,
    input  wire                 reset,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire [NEED_BITS-1:0] need,
    /* verilator lint_on UNUSEDSIGNAL */
    output wire                 room,
    input  wire                 claim,
    input  wire                 push,
    input  wire [WIDTH-1:0]     s_data,
    output wire [WIDTH-1:0]     m_data,
    output wire                 m_valid,
    input  wire                 m_ready
);
    wire pop = m_valid && m_ready;

    generate
        if (DEPTH == 1) begin : single
            reg booked, full;
            reg [WIDTH-1:0] word;

            assign room = !booked || (BYPASS != 0 && pop);
            assign m_valid = full;
            assign m_data = word;

            always @(posedge clk) begin
                booked <= !reset && (claim || (booked && !pop));
                full <= !reset && (push || (full && !pop));
                if (push) word <= s_data;
            end
        end else begin : several
            localparam BITS = $clog2(DEPTH);
            localparam [31:0] NONE_BOOKED = -DEPTH;

            (* ram_style = STYLE, no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];
            // Both counts are offset so that the flags are their sign bits.
            reg [BITS:0] booked;  // less DEPTH
            reg [BITS:0] unread;  // less 1
            wire [BITS-1:0] write_address, read_address;
            wire read;
            wire stored = !unread[BITS];
            wire [BITS+1:0] wanted = {{(BITS + 2 - NEED_BITS){1'b0}}, need};

            assign room = booked[BITS] && (NEED_BITS == 1 || {1'b0, ~booked} >= wanted - 1'b1);

            /* verilator lint_off PINCONNECTEMPTY */
            stored_counter #(.COUNT(DEPTH)) writes (
                .clk(clk), .reset(reset), .step(push), .value(write_address), .last());
            stored_counter #(.COUNT(DEPTH)) reads (
                .clk(clk), .reset(reset), .step(read), .value(read_address), .last());
            /* verilator lint_on PINCONNECTEMPTY */

            always @(posedge clk) begin
                if (reset) booked <= NONE_BOOKED[BITS:0];
                else if (NEED_BITS > 1) booked <= booked + (wanted[BITS:0] & {(BITS + 1){claim}}) - {{BITS{1'b0}}, pop};
                else if (claim != pop) booked <= booked + {{BITS{pop}}, 1'b1};
                if (reset) unread <= {(BITS + 1){1'b1}};
                else if (push != read) unread <= unread + {{BITS{read}}, 1'b1};
                if (push) words[write_address] <= s_data;
            end

            if (REGISTERED != 0) begin : registered
                reg full;
                reg [WIDTH-1:0] word;

                assign read = stored && (!full || m_ready);
                assign m_valid = full;
                assign m_data = word;

                always @(posedge clk) begin
                    full <= !reset && (stored || (full && !m_ready));
                    if (read) word <= words[read_address];
                end
            end else begin : direct
                assign read = pop;
                assign m_valid = stored;
                assign m_data = words[read_address];
            end
        end
    endgenerate
endmodule
`default_nettype wire
