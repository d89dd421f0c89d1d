// One line of a line buffer: a FIFO of LENGTH beats with no flags. `oldest` is valid two clocks after its push.
`default_nettype none
module qnn2rtl_line #(
    parameter WIDTH = 8,
    parameter LENGTH = 4,
    /* verilator lint_off UNUSEDPARAM */
    parameter STYLE = "distributed"
    /* verilator lint_on UNUSEDPARAM */
) (
    input  wire             clk,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire             reset,
    input  wire             pop,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire             push,
    input  wire [WIDTH-1:0] newest,
    output reg  [WIDTH-1:0] oldest
);
    generate
        if (LENGTH == 1) begin : single
            always @(posedge clk) if (push) oldest <= newest;
        end else begin : several
            localparam BITS = $clog2(LENGTH);
            localparam DEPTH = LENGTH <= 64 ? 1 << BITS : LENGTH;

            (* ram_style = STYLE, no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];
            reg [BITS-1:0] head;
            wire [BITS-1:0] write_address;
            localparam [31:0] TOP = DEPTH - 1;
            wire wraps = DEPTH != 1 << BITS && pop && &(head | ~TOP[BITS-1:0]);
            wire [BITS-1:0] next_head = wraps ? {BITS{1'b0}} : pop ? head + 1'b1 : head;

            /* verilator lint_off PINCONNECTEMPTY */
            qnn2rtl_counter #(.COUNT(DEPTH)) writes (
                .clk(clk), .reset(reset), .step(push), .value(write_address), .last());
            /* verilator lint_on PINCONNECTEMPTY */

            always @(posedge clk) begin
                if (push) words[write_address] <= newest;
                oldest <= words[next_head];
                head <= reset ? {BITS{1'b0}} : next_head;
            end
        end
    endgenerate
endmodule
`default_nettype wire
