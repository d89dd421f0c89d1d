// For "x0": 4 x 2 bits.
// m: 4 codes of int2, 4 a beat
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
module stored_n0_x0 (
    input  wire clk,
    input  wire reset,
    input  wire m_room,
    output wire [0:0] m_need,
    output wire m_claim,
    output wire m_valid,
    output wire [7:0] m_data,
    input  wire [7:0] tdata,
    input  wire tvalid,
    output wire tready,
    input  wire tlast
);
    assign tready = m_room && !reset;
    assign m_need = 1'b1;
    assign m_claim = tvalid && m_room;
    assign m_valid = m_claim;
    assign m_data = tdata[7:0];
endmodule
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
