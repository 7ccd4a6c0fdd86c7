// Yosys techmap rules. Verilog widens operands and cuts results silently, which linters flag; these do it in the open.

(* techmap_celltype = "$add $sub $mul $and $or $xor $eq $ne $lt $le $gt $ge $shl $shr $sshl $sshr $shift" *)
module binary_operator (A, B, Y);
    parameter _TECHMAP_CELLTYPE_ = "";
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
    (* force_downto *) input [A_WIDTH-1:0] A;
    (* force_downto *) input [B_WIDTH-1:0] B;
    output [Y_WIDTH-1:0] Y;

    localparam KIND = _TECHMAP_CELLTYPE_;
    localparam COMPARES = KIND == "$eq" || KIND == "$ne" || KIND == "$lt" || KIND == "$le" || KIND == "$gt" || KIND == "$ge";
    localparam SHIFTS = KIND == "$shl" || KIND == "$shr" || KIND == "$sshl" || KIND == "$sshr" || KIND == "$shift";
    localparam OPERANDS = A_WIDTH > B_WIDTH || SHIFTS ? A_WIDTH : B_WIDTH;
    localparam NEW_A = OPERANDS > Y_WIDTH ? OPERANDS : Y_WIDTH;
    localparam NEW_B = SHIFTS ? B_WIDTH : NEW_A;
    localparam NEW_Y = COMPARES ? 1 : NEW_A;
    // A whole product needs no help, and keeps the narrow operands that suit a DSP block.
    wire _TECHMAP_FAIL_ = A_WIDTH == NEW_A && B_WIDTH == NEW_B && Y_WIDTH == NEW_Y
        || KIND == "$mul" && Y_WIDTH >= OPERANDS;

    wire [NEW_A-1:0] a;
    wire [NEW_B-1:0] b;
    wire [NEW_Y-1:0] y;
    generate
        if (A_SIGNED) assign a = $signed(A); else assign a = A;
        if (B_SIGNED) assign b = $signed(B); else assign b = B;
    endgenerate
    (* techmap_chtype = KIND *)
    _TECHMAP_PLACEHOLDER_ #(.A_SIGNED(A_SIGNED), .B_SIGNED(B_SIGNED), .A_WIDTH(NEW_A), .B_WIDTH(NEW_B), .Y_WIDTH(NEW_Y))
        _TECHMAP_REPLACE_ (.A(a), .B(b), .Y(y));
    assign Y = y;
endmodule

(* techmap_celltype = "$logic_not" *)
module is_zero (A, Y);
    parameter A_SIGNED = 0, A_WIDTH = 1, Y_WIDTH = 1;
    input [A_WIDTH-1:0] A;
    output [Y_WIDTH-1:0] Y;

    assign Y = A == {A_WIDTH{1'b0}};
endmodule
