// Joins PIECES narrow beats into a wide one, the first lowest. Each GROUP narrow beats end a wide beat early, whose
// spare pieces repeat older data. WIDE may cut the last piece short.
`default_nettype none
module qnn2rtl_pack #(
    parameter NARROW = 8,
    parameter PIECES = 2,
    parameter GROUP = PIECES,
    parameter WIDE = NARROW * PIECES
) (
    input  wire              clk,
    input  wire              reset,
    input  wire [NARROW-1:0] s_data,
    input  wire              s_valid,
    output wire              s_ready,
    output wire [WIDE-1:0]   m_data,
    output reg               m_valid,
    input  wire              m_ready
);
    localparam BITS = $clog2(PIECES);

    /* verilator lint_off UNUSEDSIGNAL */
    reg [NARROW*PIECES-1:0] word;
    wire [BITS-1:0] piece;
    /* verilator lint_on UNUSEDSIGNAL */
    wire last;
    wire step = s_valid && s_ready;

    assign s_ready = !m_valid || m_ready;
    assign m_data = word[WIDE-1:0];

    qnn2rtl_pieces #(.PIECES(PIECES), .GROUP(GROUP)) pieces (
        .clk(clk), .reset(reset), .step(step), .piece(piece), .last(last));

    always @(posedge clk) m_valid <= !reset && ((step && last) || (m_valid && !m_ready));

    generate
        if (GROUP % PIECES == 0) begin : shifted
            always @(posedge clk) if (step) word <= {s_data, word[NARROW*PIECES-1:NARROW]};
        end else begin : addressed
            genvar index;
            for (index = 0; index < PIECES; index = index + 1) begin : places
                localparam [31:0] PLACE = index;
                always @(posedge clk) if (step && piece == PLACE[BITS-1:0]) word[index*NARROW +: NARROW] <= s_data;
            end
        end
    endgenerate
endmodule
`default_nettype wire
