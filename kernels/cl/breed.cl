// Selection, per-gene crossover and mutation.
//
//   fitness, chances, reached  [members]; `reached` is the running sum of the chances
//   order    [members]: the members, fittest first
//   lottery  [tickets]: each names a parent, in proportion to its chance
//   parents, children  [members][genes]
//   fresh    [2][genes]: the centre and the reach of each gene's fresh values

// A member's chance is its fitness above the median, normalised. If none is above, those at the top share evenly.
KERNEL select_parents(global const float *fitness, global float *chances, global float *reached, global int *order,
                      global ushort *lottery, int members, int tickets) {
    SHARE(member, members) {
        int rank = 0;
        for (int other = 0; other < members; other++)
            rank += fitness[other] > fitness[member] || (fitness[other] == fitness[member] && other < member);
        order[rank] = member;
    }
    SYNC;
    if (ME == 0) {
        float best = fitness[order[0]], sum = 0.0f;
        float median = 0.5f * (fitness[order[members / 2]] + fitness[order[(members - 1) / 2]]);
        for (int member = 0; member < members; member++) {
            chances[member] = best > median ? fmax(fitness[member] - median, 0.0f) : fitness[member] == best;
            reached[member] = sum += chances[member];
        }
    }
    SYNC;
    SHARE(member, members) {
        float sum = reached[members - 1];
        int first = member ? round(reached[member - 1] / sum * tickets) : 0;
        int end = round(reached[member] / sum * tickets);
        for (int ticket = first; ticket < LEAST(end, tickets); ticket++) lottery[ticket] = member;
        chances[member] /= sum;
    }
}

// A work item is one gene of every child, so that the parents' values stay in the cache. The first `elite` children
// are the fittest parents unchanged.
// A mutated gene is drawn fresh or, with a `nudge`, moved by up to that many reaches.
kernel void breed(global const float *parents, global float *children, global const float *fresh,
                  global const int *order, global const ushort *lottery, int members, int tickets, int genes, int elite,
                  float mutation, float nudge, uint luck) {
    int gene = get_global_id(0);
    if (gene >= genes) return;
    float centre = fresh[gene], reach = fresh[genes + gene];
    uint own_luck = scramble(luck, gene);
    for (int child = 0; child < elite; child++)
        children[child * (size_t)genes + gene] = parents[order[child] * (size_t)genes + gene];
    for (int child = elite; child < members; child++) {
        uint bits = scramble(own_luck, child);
        float inherited = parents[lottery[mul_hi(bits, (uint)tickets)] * (size_t)genes + gene];
        float chance = uniform(scramble(bits, 1));
        float change = reach * (2.0f * chance / mutation - 1.0f);  // given a mutation, the chance is uniform again
        children[child * (size_t)genes + gene] =
            chance >= mutation ? inherited : nudge > 0.0f ? inherited + nudge * change : centre + change;
    }
}
