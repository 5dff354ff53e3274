#include "textflag.h"

TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	XORPS X15, X15 // compiled code takes this register for zero
	MOVQ  ·hook(SB), DX
	MOVQ  (DX), AX
	CALL  AX
	JMP   _rt0_amd64_linux(SB)
