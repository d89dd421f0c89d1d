// Made by qnn2rtl from "model". manifest.json says what the codes stand for.
//
// s_axis: "x0", 4 codes of int2, 4 a beat, in lanes of 2 bits, the first lowest
// m_axis: "softmax3_out", 2 codes of int5, 1 a beat, in lanes of 8 bits, the first lowest
//
// With no stalls, a sample's last output beat follows its first input beat by 4 clocks, and samples are 4 clocks
// apart. aresetn is synchronous and active low.
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
module stored (
    input  wire aclk,
    input  wire aresetn,
    input  wire [7:0] s_axis_tdata,
    input  wire s_axis_tvalid,
    output wire s_axis_tready,
    input  wire s_axis_tlast,
    output wire [7:0] m_axis_tdata,
    output wire m_axis_tvalid,
    input  wire m_axis_tready,
    output wire m_axis_tlast
);
    wire clk = aclk;
    wire reset = !aresetn;

    // For "x0": 4 x 2 bits.
    wire n1_matmul2_in0_room;
    wire [0:0] n0_x0_need;
    wire n0_x0_claim;
    wire n0_x0_valid;
    wire [7:0] n0_x0_data;
    stored_n0_x0 n0_x0 (.clk(clk), .reset(reset), .m_room(n1_matmul2_in0_room), .m_need(n0_x0_need),
        .m_claim(n0_x0_claim), .m_valid(n0_x0_valid), .m_data(n0_x0_data), .tdata(s_axis_tdata), .tvalid(s_axis_tvalid),
        .tready(s_axis_tready), .tlast(s_axis_tlast));

    // For "matmul2": unrolled, 1 position a clock.
    wire [7:0] n1_matmul2_in0_data;
    wire n1_matmul2_in0_valid;
    wire n1_matmul2_in0_ready;
    stored_queue #(.WIDTH(8), .DEPTH(1), .NEED_BITS(1), .BYPASS(1), .REGISTERED(0), .STYLE("distributed"))
        n1_matmul2_in0_queue (.clk(clk), .reset(reset), .room(n1_matmul2_in0_room), .need(n0_x0_need),
        .claim(n0_x0_claim), .push(n0_x0_valid), .s_data(n0_x0_data), .m_data(n1_matmul2_in0_data),
        .m_valid(n1_matmul2_in0_valid), .m_ready(n1_matmul2_in0_ready));
    wire n2_softmax3_out_in0_room;
    wire [0:0] n1_matmul2_need;
    wire n1_matmul2_claim;
    wire n1_matmul2_valid;
    wire [9:0] n1_matmul2_data;
    stored_n1_matmul2 n1_matmul2 (.clk(clk), .reset(reset), .s0_data(n1_matmul2_in0_data),
        .s0_valid(n1_matmul2_in0_valid), .s0_ready(n1_matmul2_in0_ready), .m_room(n2_softmax3_out_in0_room),
        .m_need(n1_matmul2_need), .m_claim(n1_matmul2_claim), .m_valid(n1_matmul2_valid), .m_data(n1_matmul2_data));

    // For "softmax3_out": 1 x 8 bits.
    wire [9:0] n2_softmax3_out_in0_data;
    wire n2_softmax3_out_in0_valid;
    wire n2_softmax3_out_in0_ready;
    stored_queue #(.WIDTH(10), .DEPTH(1), .NEED_BITS(1), .BYPASS(0), .REGISTERED(0), .STYLE("distributed"))
        n2_softmax3_out_in0_queue (.clk(clk), .reset(reset), .room(n2_softmax3_out_in0_room), .need(n1_matmul2_need),
        .claim(n1_matmul2_claim), .push(n1_matmul2_valid), .s_data(n1_matmul2_data), .m_data(n2_softmax3_out_in0_data),
        .m_valid(n2_softmax3_out_in0_valid), .m_ready(n2_softmax3_out_in0_ready));
    wire [4:0] n2_softmax3_out_in0_cut_data;
    wire n2_softmax3_out_in0_cut_valid;
    wire n2_softmax3_out_in0_cut_ready;
    stored_unpack #(.NARROW(5), .PIECES(2), .GROUP(2), .WIDE(10)) n2_softmax3_out_in0_cut (.clk(clk), .reset(reset),
        .s_data(n2_softmax3_out_in0_data), .s_valid(n2_softmax3_out_in0_valid), .s_ready(n2_softmax3_out_in0_ready),
        .m_data(n2_softmax3_out_in0_cut_data), .m_valid(n2_softmax3_out_in0_cut_valid),
        .m_ready(n2_softmax3_out_in0_cut_ready));
    stored_n2_softmax3_out n2_softmax3_out (.clk(clk), .reset(reset), .s0_data(n2_softmax3_out_in0_cut_data),
        .s0_valid(n2_softmax3_out_in0_cut_valid), .s0_ready(n2_softmax3_out_in0_cut_ready), .tdata(m_axis_tdata),
        .tvalid(m_axis_tvalid), .tready(m_axis_tready), .tlast(m_axis_tlast));
endmodule
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
