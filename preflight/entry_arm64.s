#include "textflag.h"

TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVD ·hook(SB), R26
	MOVD (R26), R1
	CALL (R1)
	JMP  _rt0_arm64_linux(SB)
