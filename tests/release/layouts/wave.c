#include <curlew/wave.h>

#include "assertions.h"
FUNCTION(curlew_wave_abi_version, int (void));

VALUE(CURLEW_WAVE_MAX_DIM, 512);
VALUE(CURLEW_WAVE_MAX_HEADS, 4096);
VALUE(CURLEW_WAVE_MAX_THREADS, 1024);

STRUCT(CurlewWaveError, 1024, 1);
MEMBER(CurlewWaveError, message, 0, char[1024]);

STRUCT(CurlewTensor, 64, 8);
MEMBER(CurlewTensor, data, 0, float *);
MEMBER(CurlewTensor, shape, 8, int64_t[4]);
MEMBER(CurlewTensor, stride, 40, int64_t[3]);
FUNCTION(curlew_dense, CurlewTensor (float *, int64_t, int64_t, int64_t, int64_t));
FUNCTION(curlew_wave_rectify, int (const CurlewTensor *, float, const float *, float, const CurlewTensor *, CurlewWaveError *));
FUNCTION(curlew_wave_glu, int (const CurlewTensor *, const CurlewTensor *, const CurlewTensor *, CurlewWaveError *));
FUNCTION(curlew_wave_rope, int (const CurlewTensor *, int64_t, double, const CurlewTensor *, CurlewWaveError *));

VALUE(CURLEW_FEATURES_TAYLOR, 0);
VALUE(CURLEW_FEATURES_WAVE, 1);

STRUCT(CurlewWaveOptions, 56, 8);
MEMBER(CurlewWaveOptions, batch, 0, int64_t);
MEMBER(CurlewWaveOptions, heads, 8, int64_t);
MEMBER(CurlewWaveOptions, dim, 16, int64_t);
MEMBER(CurlewWaveOptions, value_dim, 24, int64_t);
MEMBER(CurlewWaveOptions, features, 32, CurlewFeatures);
MEMBER(CurlewWaveOptions, threads, 36, int);
MEMBER(CurlewWaveOptions, scale, 40, double);
MEMBER(CurlewWaveOptions, rope_base, 48, double);

STRUCT(CurlewWaveBlock, 272, 8);
MEMBER(CurlewWaveBlock, q, 0, CurlewTensor);
MEMBER(CurlewWaveBlock, k, 64, CurlewTensor);
MEMBER(CurlewWaveBlock, v, 128, CurlewTensor);
MEMBER(CurlewWaveBlock, out, 192, CurlewTensor);
MEMBER(CurlewWaveBlock, mask, 256, const uint8_t *);
MEMBER(CurlewWaveBlock, first, 264, int64_t);
FUNCTION(curlew_wave_create, int (const CurlewWaveOptions *, CurlewWave **, CurlewWaveError *));
FUNCTION(curlew_wave_destroy, void (CurlewWave *));
FUNCTION(curlew_wave_absorb, int (CurlewWave *, const CurlewWaveBlock *, CurlewWaveError *));
FUNCTION(curlew_wave_read, int (CurlewWave *, const CurlewWaveBlock *, CurlewWaveError *));
FUNCTION(curlew_wave_causal, int (CurlewWave *, const CurlewWaveBlock *, CurlewWaveError *));
FUNCTION(curlew_wave_position, int64_t (const CurlewWave *));
FUNCTION(curlew_wave_sums, double *(CurlewWave *, size_t *));
FUNCTION(curlew_wave_add, int (CurlewWave *, const CurlewWave *, CurlewWaveError *));
FUNCTION(curlew_wave_save, size_t (const CurlewWave *, void *, size_t));
FUNCTION(curlew_wave_restore, int (CurlewWave *, const void *, size_t, CurlewWaveError *));

VALUE(CURLEW_WAVE_ABI_VERSION, 1);
#ifndef CURLEW_WAVE_API
#error CURLEW_WAVE_API is gone
#endif
VALUE(CURLEW_WAVE_MAX_POSITION, 1099511627776);
#ifndef CURLEW_WAVE_ROPE_BASE
#error CURLEW_WAVE_ROPE_BASE is gone
#endif
