// A dense first layer over a sliding window is a convolution along time, done here by FFT (overlap-save).
//
// The steps are cut into blocks of POINTS samples that start `hop` apart. A lane holds two blocks, as the real and
// imaginary parts of one signal, which real weights keep apart. The signals' spectra are the same for the whole
// population, so the host computes them once (spectral.py). Real weights also have mirrored spectra, so one row of
// weights serves both the frequency f and -f.
//
//   spectra  [chunks][BINS][2 * WIDTH][4] vectors: what the real, then the imaginary weights of each input multiply,
//            for the real and imaginary results at f and at -f
//   room     taps [WINDOW][WIDTH][FILTER_PITCH], response [BINS][2][WIDTH][FILTER_PITCH], biases [FILTER_PITCH],
//            the cosines and sines [BINS][2][WINDOW] that turn taps into their response, and
//            results [FILTERS][POINTS][2] vectors, each filter's followed by one to spare the cache's sets

#define BINS (POINTS / 2 + 1)
#define FILTER_PITCH (WHOLE(FILTERS, LANES) * LANES)
#define TAPS(room) floats(room)
#define RESPONSE(room) (TAPS(room) + INPUTS * FILTER_PITCH)
#define BIASES(room) (RESPONSE(room) + BINS * 2 * WIDTH * FILTER_PITCH)
#define DFT(room) (BIASES(room) + FILTER_PITCH)
#define RESULTS(room, filter) \
    ((global vec *)DFT(room) + WHOLE(BINS * 2 * WINDOW, LANES) + (filter) * (2 * POINTS + 1))

constant float2 turns[POINTS] = {TURNS};  // exp(2 pi i k / POINTS)
constant int reversed[POINTS] = {REVERSED};  // k with its bits in the opposite order

INLINE void spectral_prepare(global vec *room, global const float *weights, global const float *code) {
    transpose(TAPS(room), FILTER_PITCH, weights, INPUTS + 1, FILTERS, INPUTS);
    SHARE(i, BINS * WINDOW) {
        float2 turn = turns[i / WINDOW * (i % WINDOW) % POINTS] / POINTS;
        DFT(room)[i / WINDOW * WINDOW + i] = turn.x;
        DFT(room)[i / WINDOW * WINDOW + i + WINDOW] = turn.y;
    }
    SYNC;
    int width = WIDTH * FILTER_PITCH / LANES;
    Product response = {2 * BINS, width, WINDOW, DFT(room), WINDOW, 1, TAPS(room), width * LANES,
                        fitting(2 * BINS, width)};
    FOR_PRODUCT(response, ((global vec *)RESPONSE(room))[row * width + column] = sum);
    Product coded = {1, FILTER_PITCH / LANES, INPUTS, code, 0, 1, TAPS(room), FILTER_PITCH, 1};
    FOR_PRODUCT(coded, ((global vec *)BIASES(room))[column] = sum);
    SYNC;
    SHARE(filter, FILTERS) BIASES(room)[filter] += weights[filter * (INPUTS + 1) + INPUTS];
    SYNC;
}

// `count` stages of an inverse FFT, up to three, which follow the first `done`, on 2^count points at a time.
INLINE void butterflies(global vec *signal, int done, int count) {
    int stride = 1 << done, points = 1 << count;
    for (int group = 0; group < POINTS / points; group++) {
        int offset = group % stride;
        global vec *first = signal + 2 * (group / stride * stride * points + offset);
        vec re[8], im[8];
        UNROLL for (int i = 0; i < 8; i++)
            if (i < points) re[i] = first[2 * i * stride], im[i] = first[2 * i * stride + 1];
        UNROLL for (int stage = 0; stage < 3; stage++) UNROLL for (int i = 0; i < 8; i++) {
            int j = i | 1 << stage;
            if (stage < count && j != i && j < points) {
                float2 turn = turns[(offset + i % (1 << stage) * stride) * (POINTS >> (done + stage + 1))];
                vec sum_re = re[i] + turn.x * re[j] - turn.y * im[j], sum_im = im[i] + turn.x * im[j] + turn.y * re[j];
                re[j] = 2.0f * re[i] - sum_re, im[j] = 2.0f * im[i] - sum_im;
                re[i] = sum_re, im[i] = sum_im;
            }
        }
        UNROLL for (int i = 0; i < 8; i++)
            if (i < points) first[2 * i * stride] = re[i], first[2 * i * stride + 1] = im[i];
    }
}

INLINE void spectral_convolve(global vec *room, global const float *spectra, int chunk) {
    for (int bin = 0; bin < BINS; bin++) {
        int places[2] = {2 * reversed[bin], 2 * reversed[(POINTS - bin) % POINTS]};
        Product p = {FILTERS, 4, 2 * WIDTH, RESPONSE(room) + bin * 2 * WIDTH * FILTER_PITCH, 1, FILTER_PITCH,
                     spectra + (chunk * (size_t)BINS + bin) * 8 * WIDTH * LANES, 4 * LANES, fitting(FILTERS, 4)};
        FOR_PRODUCT(p,
                    if (column < 2 || places[0] != places[1]) RESULTS(room, row)[places[column / 2] + column % 2] = sum);
    }
    SYNC;
    SHARE(filter, FILTERS)
        UNROLL for (int done = 0; done < STAGES; done += 3)
            butterflies(RESULTS(room, filter), done, LEAST(3, STAGES - done));
    SYNC;
}

// Puts the layer's outputs for VECTORS / 2 times of each block on the tape.
INLINE void spectral_forward(global vec *tape, global const vec *room, int time) {
    SHARE(filter, FILTERS) UNROLL for (int column = 0; column < VECTORS; column++)
        tape[(FIRST_OUTPUTS + filter) * VECTORS + column] =
            activate(FIRST_ACTIVATION,
                     RESULTS(room, filter)[(2 * time + column) % (2 * POINTS)] + BIASES(room)[filter]);
    SYNC;
}
