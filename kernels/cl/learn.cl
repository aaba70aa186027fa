// Q-learning with an ensemble, for several independent agents that share one replay buffer.
// An update is two launches: `reason` samples a batch and finds the errors, `adapt` changes the weights.
//
//   buffer   [capacity + 1][TRANSITION], see goals.cl; the spare row takes a state that is only to be assessed
//   brains   [AGENTS][BRAIN]: the Q-network's four planes of GENES, the members from MEMBERS_AT, and from GAUGES_AT
//            the running loss, the usual disagreement and each member's count of updates
//   work     [AGENTS][WORK]: each tile's desk, the layers' notes, the lesson, each member's room
//   desk     four tapes [ROWS] (the net now, its errors, the target net later, the net later), disagreement
//            [ACTIONS][LANES], losses [LANES], the drawn places [SAMPLES], the tile's own [LANES] and copies of
//            those transitions, the ensemble's room
//   update   its number, from 1

#define TILES (SAMPLES / LANES)
enum { LOSS, USUAL_DOUBT, MEMBER_STEPS };

static __attribute__((noinline)) void forward(global vec *tape, global const float *weights) { FORWARD }

// Draws the whole batch, and gives this tile its share of it in the order of the actions taken.
// Samples that only fill up the last tile come last.
INLINE void draw(global int *own, global int *drawn, global int *starts, global const float *buffer, int tile,
                 uint luck, uint filled) {
    if (ME == 0) {
        int next[ACTIONS + 1] = {0};
        for (int i = 0; i < SAMPLES; i++) drawn[i] = mul_hi(scramble(luck, i), filled);
        for (int i = 0; i < BATCH; i++) next[(int)buffer[drawn[i] * (size_t)TRANSITION + ACTION_AT] + 1]++;
        for (int action = 0; action < ACTIONS; action++) next[action + 1] += next[action];
        for (int action = 0; action <= ACTIONS && tile == 0; action++) starts[action] = next[action];
        for (int i = 0; i < SAMPLES; i++) {
            int rank = i < BATCH ? next[(int)buffer[drawn[i] * (size_t)TRANSITION + ACTION_AT]]++ : i;
            if (rank / LANES == tile) own[rank % LANES] = drawn[i];
        }
    }
    SYNC;
}

KERNEL reason(global const float *buffer, global const float *brains, global float *work, uint seed, float reach,
              float discount, uint update, uint filled) {
    int agent = get_group_id(0) / TILES, tile = get_group_id(0) % TILES;
    global const float *weights = brains + agent * (size_t)BRAIN;
    work += agent * (size_t)WORK;
    global float *desk = work + tile * (size_t)DESK, *copies = desk + COPIES_AT, *lesson = work + LESSON_AT;
    global vec *tape = (global vec *)desk, *delta = tape + ROWS, *later = delta + ROWS, *judge = later + ROWS;
    global vec *notes = (global vec *)(work + NOTES_AT);
    global int *own = (global int *)(desk + OWN_AT);

    draw(own, (global int *)(desk + DRAWN_AT), (global int *)(lesson + STARTS_AT), buffer, tile,
         scramble(scramble(seed, agent), update), filled);
    SHARE(i, LANES) for (int at = 0; at < TRANSITION; at += LANES)
        store(load(buffer + own[i] * (size_t)TRANSITION + at), copies + i * TRANSITION + at);
    SYNC;
    transpose(floats(tape), LANES, copies, TRANSITION, LANES, INPUTS);
    transpose(floats(later), LANES, copies + INPUTS, TRANSITION, LANES, INPUTS);
    SHARE(row, ROWS) delta[row] = 0.0f;
    SYNC;
    SHARE(row, DOUBLE ? INPUTS : 0) judge[row] = later[row];
    forward(later, weights + 3 * GENES);
    if (DOUBLE) forward(judge, weights);
    forward(tape, weights);
#ifdef PROMISES
    disagree(desk + DOUBTS_AT, weights + MEMBERS_AT, later + EMBEDDING, LANES, (global vec *)(desk + ROOM_AT));
#endif

    SHARE(i, LEAST(LANES, BATCH - tile * LANES)) {
        Lane lane = {floats(tape) + i, floats(later) + i, floats(DOUBLE ? judge : later) + i, floats(delta) + i};
        desk[LOSSES_AT + i] = fit_values(lane, copies + i * TRANSITION, discount);
#ifdef PROMISES
        if (update > 1)
            fit_promise(lane, copies + i * TRANSITION, desk + DOUBTS_AT + i, weights[GAUGES_AT + USUAL_DOUBT], reach);
#endif
    }
    SHARE(i, EMBEDDED) ((global vec *)(lesson + BY_INPUT_AT))[i * TILES + tile] = tape[EMBEDDING + i];
    transpose(lesson + BY_SAMPLE_AT + tile * LANES * IN_PITCH, IN_PITCH, floats(tape + EMBEDDING),
              LANES, EMBEDDED, LANES);
    transpose(lesson + GOALS_AT + tile * LANES * OUT_PITCH, OUT_PITCH, floats(later + EMBEDDING),
              LANES, EMBEDDED, LANES);
    SYNC;
    SHARE(i, LANES) {
        lesson[BY_SAMPLE_AT + (tile * LANES + i) * IN_PITCH + EMBEDDED] = 1.0f;
        ((global int *)(lesson + PLACES_AT))[tile * LANES + i] = own[i];
    }
    SYNC;
    BACKWARD
}

INLINE void read_gauges(global float *gauges, global const float *work, float step) {
    float loss = 0.0f, doubt = 0.0f, share = fmax(1.0f / step, 0.01f);
    for (int tile = 0; tile < TILES; tile++) {
        global const vec *desk = (global const vec *)(work + tile * (size_t)DESK);
        loss += total(desk[LOSSES_AT / LANES]);
        for (int action = 0; action < ACTIONS; action++) doubt += total(desk[DOUBTS_AT / LANES + action]);
    }
    gauges[LOSS] += share * (loss - gauges[LOSS]);
    gauges[USUAL_DOUBT] += share * (doubt / (SAMPLES * ACTIONS) + 1e-12f - gauges[USUAL_DOUBT]);
}

// An agent's first TAUGHT teams each teach a member; the other PARTS share the Q-network.
KERNEL adapt(global float *brains, global float *work, uint seed, float rate, float settling, float member_rate,
             float decay, float follow, uint update) {
    int agent = get_group_id(0) / (TAUGHT + PARTS), job = get_group_id(0) % (TAUGHT + PARTS);
    global float *weights = brains + agent * (size_t)BRAIN, *gauges = weights + GAUGES_AT;
    work += agent * (size_t)WORK;
    seed = scramble(~seed, agent);
    if (job < TAUGHT) {
        int m = TAUGHT == MEMBERS ? job : mul_hi(scramble(~seed, update), (uint)MEMBERS);
        float step = gauges[MEMBER_STEPS + m] + 1.0f;
        teach((Adam){MEMBER_GENES, step, corrected(member_rate, step), 1.0f, false, 0.0f},
              weights + MEMBERS_AT + m * (size_t)(3 * MEMBER_GENES), work + LESSON_AT, scramble(seed, m),
              (global vec *)(work + ROOMS_AT + job * (size_t)MEMBER_ROOM));
        if (ME == 0) gauges[MEMBER_STEPS + m] = step;
    } else {
        float step = update;
        rate /= 1.0f + settling * step;
        Adam adam = {GENES, step, corrected(rate, step), 1.0f - rate * decay, true, follow};
        global const vec *notes = (global const vec *)(work + NOTES_AT);
        int part = job - TAUGHT;
        DESCEND
        if (ME == 0 && part == PARTS - 1) read_gauges(gauges, work, step);
    }
}

// answers [AGENTS][3 * ACTIONS + 2]: each action's value, disagreement and promise; then the two running gauges.
KERNEL assess(global const float *buffer, global const float *brains, global float *work, global float *answers,
              ulong state_at) {
    global const float *state = buffer + state_at, *weights = brains + get_group_id(0) * (size_t)BRAIN;
    global float *desk = work + get_group_id(0) * (size_t)WORK;
    global vec *tape = (global vec *)desk;
    answers += get_group_id(0) * (3 * ACTIONS + 2);
    SHARE(i, INPUTS) tape[i] = state[i];
    SYNC;
    FORWARD_ONE
    disagree(floats(tape + ROWS), weights + MEMBERS_AT, tape + EMBEDDING, 1, (global vec *)(desk + ROOM_AT));
    SHARE(action, ACTIONS) {
        answers[action] = tape[VALUES + action].s0;
        answers[ACTIONS + action] = tape[ROWS + action].s0;
#ifdef PROMISES
        answers[2 * ACTIONS + action] = tape[PROMISES + action].s0;
#endif
    }
    SHARE(i, 2) answers[3 * ACTIONS + i] = weights[GAUGES_AT + i];
}
