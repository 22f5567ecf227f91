// Include before any Highway header. Kernels are compiled for AVX-512, AVX2 and one portable fallback (on Arm, NEON):
// each further target would add build time and no speed. Scalable vectors cannot be held in arrays.
#pragma once

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif
