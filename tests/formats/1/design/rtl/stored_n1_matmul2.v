// For "matmul2": unrolled, 1 position a clock.
// s0: 4 codes of int2, 4 a beat
// m: 2 codes of int5, 2 a beat
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
module stored_n1_matmul2 (
    input  wire clk,
    input  wire reset,
    input  wire [7:0] s0_data,
    input  wire s0_valid,
    output wire s0_ready,
    input  wire m_room,
    output wire [0:0] m_need,
    output wire m_claim,
    output wire m_valid,
    output wire [9:0] m_data
);
    wire step;
    assign m_need = 1'b1;
    assign m_claim = step;
    assign step = s0_valid && m_room;
    assign s0_ready = step;
    wire [9:0] result;
    stored_n1_matmul2_engine engine (.clk(clk), .reset(reset), .x_valid(step), .x0(s0_data), .y_valid(m_valid),
        .y(result));
    assign m_data = result;
endmodule
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
