// A population's choices, fused from the samples to the levels that trade.cl tallies. A team takes a group of members
// at a time, which share each tile of samples while it is in the cache.
//
// At each step a member sees the last WINDOW samples and chooses a level: -1, 0 or 1.
//
//   genes    [members][GENES]
//   samples  [WIDTH][pitch]: step t sees columns t to t + WINDOW - 1
//   code     [INPUTS], added to every state
//   keys     [steps]: what a sampled choice is drawn from
//   slots    [steps]: where a step's choice goes in a member's row, or -1 if it does not count
//   chosen   [members of this launch][row]: the levels, as bytes
//   work     [teams][SCRATCH]: the tape and the spectral layer's room

INLINE void gather(global vec *tape, global const float *samples, int pitch, global const float *code, int first) {
    SHARE(i, INPUTS * VECTORS) {
        int input = i / VECTORS;
        tape[i] = load(samples + input % WIDTH * pitch + input / WIDTH + first + i % VECTORS * LANES) + code[input];
    }
    SYNC;
}

// Each sample's best level, the lowest if several tie; or with SAMPLED, one drawn from the softmax of the outputs.
INLINE vec choose(global const vec *tape, int column, vec draw) {
    global const vec *outputs = tape + OUTPUTS * VECTORS + column;
    vec low = outputs[0], middle = outputs[VECTORS], high = outputs[2 * VECTORS];
    vec top = MOST(low, middle);
    top = MOST(top, high);
    if (!SAMPLED) return low == top ? (vec)-1.0f : middle == top ? (vec)0.0f : (vec)1.0f;
    low = quick_exp(low - top), middle = low + quick_exp(middle - top);
    draw *= middle + quick_exp(high - top);
    return draw < low ? (vec)-1.0f : draw < middle ? (vec)0.0f : (vec)1.0f;
}

// The levels for the steps first, first + stride and so on, which one column of the tape holds.
INLINE void decide(float *levels, global const vec *tape, int column, int first, int stride, int steps,
                   global const uint *keys, uint luck) {
    for (int lane = 0; lane < LANES; lane++)
        levels[lane] = SAMPLED ? uniform(scramble(luck, keys[LEAST(first + lane * stride, steps - 1)])) : 0.0f;
    store(choose(tape, column, load(levels)), levels);
}

INLINE void record(global char *chosen, global const vec *tape, int column, int first, int stride, int steps,
                   global const uint *keys, uint luck, global const int *slots) {
    float levels[LANES];
    decide(levels, tape, column, first, stride, steps, keys, luck);
    for (int lane = 0, step = first; lane < LANES && step < steps; lane++, step += stride)
        if (slots[step] >= 0) chosen[slots[step]] = levels[lane];
}

static void forward(global vec *tape, global const float *weights) { FORWARD }

#ifdef CALIBRATE
// A member's running statistics are no genes: they are measured anew, on samples from all over the steps.
INLINE void calibrate(global vec *tape, global float *weights, global const float *samples, int pitch,
                      global const float *code, int steps) {
    for (int round = 0; round < WHOLE(512, TILE); round++) {
        SHARE(i, INPUTS * TILE) {
            int input = i / TILE, step = scramble(0, round * TILE + i % TILE) % steps;
            floats(tape)[i] = samples[input % WIDTH * pitch + input / WIDTH + step] + code[input];
        }
        SYNC;
        float share = 1.0f / (round + 1);
        CALIBRATE
    }
}
#endif

#define EACH_MEMBER for (int member = leader; member < LEAST(leader + group, end_member); member++)
#define WEIGHTS (genes + member * (size_t)GENES)
#define CHOSEN (chosen + (member - first_member) * (size_t)row)

KERNEL score(global char *chosen, global vec *work, global const float *code, global const float *samples, int pitch,
             int steps, global const uint *keys, global const int *slots, int row, global const float *spectra, int hop,
             int calibrates, global float *genes, uint luck, int first_member, int end_member, int group) {
    global vec *tape = work + get_group_id(0) * (size_t)SCRATCH;
    for (int leader = first_member + get_group_id(0) * group; leader < end_member;
         leader += get_num_groups(0) * group) {
#ifdef CALIBRATE
        if (calibrates) EACH_MEMBER calibrate(tape, WEIGHTS, samples, pitch, code, steps);
#endif
#ifdef POINTS
        EACH_MEMBER {
            global const float *weights = WEIGHTS;
            global vec *room = tape + ROWS * VECTORS;
            spectral_prepare(room, weights, code);
            for (int chunk = 0; chunk * 2 * LANES * hop < steps; chunk++) {
                spectral_convolve(room, spectra, chunk);
                for (int time = 0; time < hop; time += VECTORS / 2) {
                    spectral_forward(tape, room, time);
                    FORWARD_REST
                    SHARE(column, LEAST(VECTORS, 2 * (hop - time))) {
                        int first = (2 * chunk + column % 2) * LANES * hop + time + column / 2;
                        record(CHOSEN, tape, column, first, hop, steps, keys, scramble(luck, member), slots);
                    }
                    SYNC;
                }
            }
        }
#else
        for (int first = 0; first < steps; first += TILE) {
            gather(tape, samples, pitch, code, first);
            EACH_MEMBER {
                forward(tape, WEIGHTS);
                SHARE(column, VECTORS)
                    record(CHOSEN, tape, column, first + column * LANES, 1, steps, keys, scramble(luck, member), slots);
                SYNC;
            }
        }
#endif
    }
}

// One member's answers [steps][4]: its level, then its three outputs. It never takes the spectral shortcut, so a
// step's answer is the same to the last bit whatever other steps are asked with it.
KERNEL answer(global const float *weights, global float *answers, global vec *work, global const float *code,
              global const float *samples, int pitch, int steps, global const uint *keys, uint luck) {
    global vec *tape = work + get_group_id(0) * (size_t)(ROWS * VECTORS);
    for (int first = get_group_id(0) * TILE; first < steps; first += get_num_groups(0) * TILE) {
        gather(tape, samples, pitch, code, first);
        forward(tape, weights);
        SHARE(column, VECTORS) {
            float levels[LANES];
            decide(levels, tape, column, first + column * LANES, 1, steps, keys, luck);
            for (int lane = 0, step = first + column * LANES; lane < LANES && step < steps; lane++, step++) {
                answers[4 * step] = levels[lane];
                for (int i = 0; i < 3; i++)
                    answers[4 * step + 1 + i] = floats(tape)[(OUTPUTS + i) * TILE + step - first];
            }
        }
        SYNC;
    }
}
