// An unrolled kernel, and a mark on each of its stages that holds data.
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
module stored_n1_matmul2_engine (
    input  wire clk,
    input  wire reset,
    input  wire x_valid,
    input  wire [7:0] x0,
    output wire y_valid,
    output wire [9:0] y
);
    stored_n1_matmul2_engine_kernel kernel (.clk(clk), .enable(1'b1), .x0(x0), .y0(y));
    reg [0:0] valid;
    always @(posedge clk) valid <= reset ? 1'd0 : x_valid;
    assign y_valid = valid[0];
endmodule
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
