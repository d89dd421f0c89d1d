// Cuts a wide beat into PIECES narrow ones, the lowest first. After each GROUP narrow beats, the rest of the wide
// beat is dropped. It stores nothing: the wide beat is taken along with its last piece.
`default_nettype none
module stored_unpack #(
    parameter NARROW = 8,
    parameter PIECES = 2,
    parameter GROUP = PIECES,
    parameter WIDE = NARROW * PIECES
) (
    input  wire              clk,
    input  wire              reset,
    input  wire [WIDE-1:0]   s_data,
    input  wire              s_valid,
    output wire              s_ready,
    output wire [NARROW-1:0] m_data,
    output wire              m_valid,
    input  wire              m_ready
);
    wire [NARROW-1:0] choices [0:PIECES-1];
    wire [$clog2(PIECES)-1:0] piece;
    wire last;

    genvar index;
    generate
        for (index = 0; index < PIECES; index = index + 1) begin : places
            if ((index + 1) * NARROW <= WIDE) begin : whole
                assign choices[index] = s_data[index*NARROW +: NARROW];
            end else begin : short
                assign choices[index] = {{(PIECES * NARROW - WIDE){1'b0}}, s_data[WIDE-1:index*NARROW]};
            end
        end
    endgenerate

    assign m_data = choices[piece];
    assign m_valid = s_valid;
    assign s_ready = m_ready && last;

    stored_pieces #(.PIECES(PIECES), .GROUP(GROUP)) pieces (
        .clk(clk), .reset(reset), .step(m_valid && m_ready), .piece(piece), .last(last));
endmodule
`default_nettype wire
