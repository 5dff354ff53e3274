#include "textflag.h"

TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	XOR  R0, R0 // compiled code takes this register for zero
	MOVD ·hook(SB), R11
	MOVD (R11), R12
	MOVD R12, CTR
	BL   (CTR)
	BR   _rt0_ppc64le_linux(SB)
