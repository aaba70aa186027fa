// The ensemble of forward models: embedding -> HIDDEN (tanh) -> one predicted next embedding for each action (tanh).
//
//   member  three planes of MEMBER_GENES (weights and Adam's moments), each
//           first layer [HIDDEN][IN_PITCH], the bias after the inputs; second [ACTIONS][HIDDEN + 1][OUT_PITCH]
//   lesson  the batch, sorted by action: embeddings by input [EMBEDDED][SAMPLES] and by sample [SAMPLES][IN_PITCH]
//           with a 1 for the bias, next embeddings [SAMPLES][OUT_PITCH], buffer places [SAMPLES], and where each
//           action's samples start [ACTIONS + 1]
//
// The second layer has its lanes across outputs, not samples, so that it computes only the action that was taken.

#define FIRST_LAYER \
    ((Affine){.positions = 1, .window = EMBEDDED, .filters = HIDDEN, .activation = TANH, \
              .in_step = 1, .out_step = IN_PITCH})
#define SECOND_LAYER(member, action) ((member) + HIDDEN * IN_PITCH + (action) * (HIDDEN + 1) * OUT_PITCH)
#define OUT_VECTORS (OUT_PITCH / LANES)

INLINE void hide(global vec *hidden, global const float *member, global const vec *embeddings, int vectors) {
    SHARE(i, vectors) hidden[HIDDEN * vectors + i] = 1.0f;
    affine_apply(FIRST_LAYER, embeddings, hidden, vectors, vectors, member);
}

// The same for one sample, which all lanes hold. Lanes go across the inputs instead, and the result is [HIDDEN + 1].
INLINE void hide_one(global vec *hidden, global const float *member, global const vec *embedding) {
    global vec *inputs = hidden + WHOLE(HIDDEN + 1, LANES);
    SHARE(i, IN_PITCH) floats(inputs)[i] = i < EMBEDDED ? embedding[i].s0 : i == EMBEDDED;
    SYNC;
    SHARE(block, WHOLE(HIDDEN + 1, LANES)) {
        vec sums[LANES], sum = 0.0f;
        UNROLL for (int row = 0; row < LANES; row++) {
            sums[row] = 0.0f;
            for (int i = 0; i < IN_PITCH / LANES; i++)
                sums[row] += inputs[i] * load(member + LEAST(block * LANES + row, HIDDEN) * IN_PITCH + i * LANES);
        }
        turn(sums);
        UNROLL for (int lane = 0; lane < LANES; lane++) sum += sums[lane];
        hidden[block] = LANE_NUMBERS < HIDDEN - block * LANES ? quick_tanh(sum) : 1.0f;
    }
    SYNC;
}

// doubts[action][sample]: the members' variance, summed over the embedding, for a tile's `count` samples: 1 or LANES.
//
//   room  hidden [HIDDEN + 1] vectors and IN_PITCH floats, then guesses [MEMBERS][ACTIONS][count][OUT_VECTORS]
INLINE void disagree(global float *doubts, global const float *members, global const vec *embeddings, int count,
                     global vec *room) {
    global vec *guesses = room + HIDDEN + 1 + IN_PITCH / LANES;
    int each = ACTIONS * count * OUT_VECTORS;
    for (int m = 0; m < MEMBERS; m++) {
        global const float *member = members + m * (size_t)(3 * MEMBER_GENES);
        if (count == 1) hide_one(room, member, embeddings);
        else hide(room, member, embeddings, 1);
        for (int action = 0; action < ACTIONS; action++) {
            Product p = {count, OUT_VECTORS, HIDDEN + 1, floats(room), 1, count, SECOND_LAYER(member, action),
                         OUT_PITCH, fitting(count, OUT_VECTORS)};
            FOR_PRODUCT(p, guesses[m * each + (action * count + row) * OUT_VECTORS + column] = quick_tanh(sum));
        }
        SYNC;
    }
    SHARE(i, ACTIONS * count) {
        vec squares = 0.0f;
        for (int at = i * OUT_VECTORS; at < (i + 1) * OUT_VECTORS; at++) {
            vec mean = 0.0f;
            for (int m = 0; m < MEMBERS; m++) mean += guesses[m * each + at] * (1.0f / MEMBERS);
            for (int m = 0; m < MEMBERS; m++)
                squares += (guesses[m * each + at] - mean) * (guesses[m * each + at] - mean);
        }
        doubts[i / count * LANES + i % count] = total(squares) / MEMBERS;
    }
    SYNC;
}

// One Adam step of one member on the mean squared error. With BOOTSTRAP each member gives every transition its own
// lasting weight, exponential with mean 1, so that members stay apart where the evidence is thin.
//
//   room  hidden and its errors, each [HIDDEN + 1][SAMPLES]; the outputs' errors by sample [SAMPLES][OUT_PITCH], and
//         for some samples by output [EMBEDDED][LANES]; each sample's weight [SAMPLES]
INLINE void teach(Adam adam, global float *member, global const float *lesson, uint luck, global vec *room) {
    global const int *starts = (global const int *)(lesson + STARTS_AT);
    global const int *places = (global const int *)(lesson + PLACES_AT);
    global float *hidden = floats(room), *hidden_errors = hidden + (HIDDEN + 1) * SAMPLES;
    global float *errors = hidden_errors + (HIDDEN + 1) * SAMPLES, *turned = errors + SAMPLES * OUT_PITCH;
    global float *shares = turned + EMBEDDED * LANES;
    SHARE(i, BATCH)
        shares[i] = (BOOTSTRAP ? -log(uniform(scramble(luck, places[i]))) : 1.0f) * 2.0f / (BATCH * EMBEDDED);
    hide(room, member, (global const vec *)(lesson + BY_INPUT_AT), SAMPLES / LANES);
    for (int action = 0; action < ACTIONS; action++) {
        int first = starts[action], end = starts[action + 1];
        global float *layer = SECOND_LAYER(member, action);
        Product guess = {end - first, OUT_VECTORS, HIDDEN + 1, hidden + first, 1, SAMPLES, layer, OUT_PITCH,
                         fitting(WHOLE(BATCH, ACTIONS), OUT_VECTORS)};
        FOR_PRODUCT(guess, {
            int at = (first + row) * OUT_PITCH + column * LANES;
            vec y = quick_tanh(sum);
            store((y - load(lesson + GOALS_AT + at)) * slope(TANH, y) * shares[first + row], errors + at);
        });
        SYNC;
        // Lanes past the action's last sample hold leftovers, which the next action overwrites or nothing reads.
        for (int from = first; from < end; from += LANES) {
            int at = LEAST(from, SAMPLES - LANES);
            mask own = LANE_NUMBERS >= from - at;
            transpose(turned, LANES, errors + at * OUT_PITCH, OUT_PITCH, LANES, EMBEDDED);
            SYNC;
            Product back = {HIDDEN, 1, EMBEDDED, layer, OUT_PITCH, 1, turned, LANES, fitting(HIDDEN, 1)};
            FOR_PRODUCT(back, {
                global float *error = hidden_errors + row * SAMPLES + at;
                store(own ? sum * slope(TANH, load(hidden + row * SAMPLES + at)) : load(error), error);
            });
            SYNC;
        }
        descend(adam, layer, (Product){HIDDEN + 1, OUT_VECTORS, end - first, hidden + first, SAMPLES, 1,
                                       errors + first * OUT_PITCH, OUT_PITCH, fitting(HIDDEN + 1, OUT_VECTORS)});
    }
    descend(adam, member, (Product){HIDDEN, IN_PITCH / LANES, BATCH, hidden_errors, SAMPLES, 1, lesson + BY_SAMPLE_AT,
                                    IN_PITCH, fitting(HIDDEN, IN_PITCH / LANES)});
}
