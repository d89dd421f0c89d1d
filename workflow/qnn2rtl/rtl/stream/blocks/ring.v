// A circular memory, written in stream order and read in any order.
//
// The reader stands at a position in the stream, at first START, and `present` says that the beat there has come.
// `data` is that beat one clock later. A `step` moves the reader back by `back`, and the oldest beat that is kept,
// at first OLDEST, by `oldest_back`; both are two's complement, and mostly negative. `hop` is `-back` modulo DEPTH.
`default_nettype none
module qnn2rtl_ring #(
    parameter WIDTH = 8,
    parameter DEPTH = 4,
    parameter BITS = 4,
    parameter integer START = 0,
    parameter integer OLDEST = 0,
    /* verilator lint_off UNUSEDPARAM */
    parameter STYLE = "distributed",
    /* verilator lint_on UNUSEDPARAM */
    parameter ADDRESS_BITS = $clog2(DEPTH)
) (
    input  wire                    clk,
    input  wire                    reset,
    input  wire [WIDTH-1:0]        s_data,
    input  wire                    s_valid,
    output wire                    s_ready,
    output wire                    present,
    input  wire                    step,
    input  wire [BITS-1:0]         back,
    input  wire [ADDRESS_BITS-1:0] hop,
    input  wire [BITS-1:0]         oldest_back,
    output reg  [WIDTH-1:0]        data
);
    localparam [31:0] PLACES = DEPTH, FIRST_ADDRESS = START % DEPTH;
    localparam [31:0] FIRST_AHEAD = -START - 1, FIRST_BEHIND = -DEPTH - OLDEST;

    (* ram_style = STYLE, no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];
    reg [BITS-1:0] ahead;  // how far the newest beat lies past the reader
    reg [BITS-1:0] behind;  // the beats kept, less DEPTH
    reg [ADDRESS_BITS-1:0] read_address;
    wire [ADDRESS_BITS-1:0] write_address;
    wire write = s_valid && s_ready;
    wire [BITS-1:0] written = {{(BITS - 1){1'b0}}, write};
    wire [ADDRESS_BITS:0] hopped = {1'b0, read_address} + {1'b0, hop};
    wire wraps = DEPTH != 1 << ADDRESS_BITS && hopped >= PLACES[ADDRESS_BITS:0];

    assign s_ready = behind[BITS-1];
    assign present = !ahead[BITS-1];

    /* verilator lint_off PINCONNECTEMPTY */
    qnn2rtl_counter #(.COUNT(DEPTH)) writes (.clk(clk), .reset(reset), .step(write), .value(write_address), .last());
    /* verilator lint_on PINCONNECTEMPTY */

    always @(posedge clk) begin
        if (write) words[write_address] <= s_data;
        data <= words[read_address];
        if (reset) begin
            ahead <= FIRST_AHEAD[BITS-1:0];
            behind <= FIRST_BEHIND[BITS-1:0];
            read_address <= FIRST_ADDRESS[ADDRESS_BITS-1:0];
        end else begin
            ahead <= ahead + (step ? back : {BITS{1'b0}}) + written;
            behind <= behind + (step ? oldest_back : {BITS{1'b0}}) + written;
            if (step) read_address <= hopped[ADDRESS_BITS-1:0] - (PLACES[ADDRESS_BITS-1:0] & {ADDRESS_BITS{wraps}});
        end
    end
endmodule
`default_nettype wire
