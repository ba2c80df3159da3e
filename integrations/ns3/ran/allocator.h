// SPDX-License-Identifier: GPL-2.0-only
//
// Which UE gets each group of PRBs in a subframe, in one direction of one cell. Nothing here is
// ns-3's, and nothing here decides how much a grant carries.

#pragma once

#include "protocol.h"

#include <algorithm>
#include <map>

namespace ran {

// Credit that is earned at a rate per subframe. It may be spent while any is left, so a debt is
// possible and the mean is exact, however small the rate.
class TokenBucket {
  public:
    void Earn(double rate) {
        m_rate = rate;
        m_credit = std::min(m_credit + rate, rate * DEPTH_SUBFRAMES);
    }
    void Spend(double amount) { m_credit -= amount; }
    void LimitDebt(double amount) {
        m_credit = std::max(m_credit, -amount - m_rate * DEPTH_SUBFRAMES);
    }
    bool HasCredit() const { return m_credit > 0; }
    // The subframes for which its credit has been due.
    double Overdue() const { return HasCredit() ? m_credit / m_rate : 0; }

  private:
    // Chosen: enough to wait out other slices' turns, and 5% of the default tick.
    static constexpr double DEPTH_SUBFRAMES = 5;
    double m_rate = 0, m_credit = 0;
};

// What the eNB knows of one UE in one direction.
struct Flow {
    int slice = 0;
    int cqi = 0; // 0 until it reports one
    double sharePrbs = 0;
    double queueBytes = 0;

    bool retransmits = false; // in this subframe, which leaves it no new grant
    int groups = 0;           // given in this subframe
    TokenBucket share, rateLimit;
    double roundRobinPrbs = 0; // recent PRBs, had its slice divided all of its own equally
    double sparePrbs = 0;      // recent PRBs beyond its share
    double averageBytes = 0;   // per subframe, over a far longer time
};

// Slices with unspent quota go first, and in them UEs with unspent shares. Other groups go to the
// slice of the UE that has had the fewest PRBs lately, and its scheduler picks the UE. No slice
// passes its maximum or its rate limits.
class Allocator {
  public:
    static constexpr uint16_t NOBODY = 0; // no UE has this RNTI (TS 36.321 Table 7.1-1)
    // By CQI and number of groups.
    using BlockBytes = std::vector<std::vector<int>>;

    std::map<uint16_t, Flow> flows; // by RNTI
    std::vector<SliceControl> controls;

    Allocator() = default;
    Allocator(int numSlices, double groupPrbs, BlockBytes blockBytes)
        : controls(numSlices), m_slices(numSlices), m_groupPrbs(groupPrbs),
          m_blockBytes(std::move(blockBytes)) {}

    // A newcomer starts at the others' average rate, or proportional fair would serve it alone.
    void Admit(uint16_t rnti, int slice) {
        Flow admitted;
        admitted.slice = slice;
        for (const auto& [_, flow] : flows)
            admitted.averageBytes += flow.averageBytes / flows.size();
        flows[rnti] = admitted;
    }

    void StartSubframe() {
        for (size_t s = 0; s < m_slices.size(); ++s) {
            m_slices[s].quota.Earn(controls[s].quotaPrbs);
            m_slices[s].dedicated.Earn(controls[s].dedicatedPrbs);
            m_slices[s].maximum.Earn(controls[s].maxPrbs);
            m_slices[s].rateLimit.Earn(controls[s].maxSliceKbps / 8); // kbit/s is bits per subframe
        }
        for (auto& [rnti, flow] : flows) {
            flow.share.Earn(flow.sharePrbs);
            flow.rateLimit.Earn(controls[flow.slice].maxUeKbps / 8);
            flow.averageBytes += (Bytes(flow) - flow.averageBytes) / AVERAGE_SUBFRAMES;
            flow.roundRobinPrbs *= 1 - 1 / RECENT_SUBFRAMES;
            flow.sparePrbs *= 1 - 1 / RECENT_SUBFRAMES;
            flow.groups = 0;
            flow.retransmits = false;
        }
        m_turn = {};
    }

    // Return the RNTI that gets the next free group, or `NOBODY`.
    uint16_t Next() {
        const Flow* last = m_turn.rnti == NOBODY ? nullptr : &flows.at(m_turn.rnti);
        if (!(last && HasData(*last) && Bytes(*last) < MIN_BLOCK_BYTES)) m_turn = ChooseTurn();
        Charge(m_turn);
        return m_turn.rnti;
    }

    // Count a HARQ retransmission, which ns-3 places before any new data.
    void ChargeRetransmission(Flow& flow, double prbs) {
        Slice& slice = m_slices[flow.slice];
        if (slice.quota.HasCredit()) slice.quota.Spend(prbs);
        slice.maximum.Spend(prbs);
        flow.roundRobinPrbs += prbs;
    }

  private:
    // Time constants. Chosen: two radio frames, and that of Tandem's proportional fair scheduler at
    // the default tick.
    static constexpr double RECENT_SUBFRAMES = 20, AVERAGE_SUBFRAMES = 10'000;
    // A turn goes on until its transport block is this large. Chosen so that RLC's header takes
    // about 2% of it: one group at a low CQI would carry little else.
    static constexpr int MIN_BLOCK_BYTES = 128;

    struct Slice {
        TokenBucket quota, dedicated, maximum, rateLimit;
    };

    struct Turn {
        int slice = -1;
        uint16_t rnti = NOBODY;
        bool fromQuota = false, fromShare = false;
    };

    int Bytes(const Flow& flow) const { return m_blockBytes[flow.cqi][flow.groups]; }
    bool HasData(const Flow& flow) const { return flow.queueBytes > Bytes(flow); }

    bool MayServe(const Flow& flow) const {
        const Slice& slice = m_slices[flow.slice];
        return flow.cqi > 0 && !flow.retransmits && HasData(flow) && flow.rateLimit.HasCredit() &&
               slice.maximum.HasCredit() && slice.rateLimit.HasCredit();
    }

    // Return the UE with the least `key` of those that may be served, in one slice or in any.
    template <class Key> uint16_t Least(Key key, int slice = -1) const {
        uint16_t best = NOBODY;
        double least = INFINITY;
        for (const auto& [rnti, flow] : flows) {
            if ((slice < 0 || flow.slice == slice) && MayServe(flow) && key(flow) < least) {
                best = rnti;
                least = key(flow);
            }
        }
        return best;
    }

    static double RoundRobinPrbs(const Flow& flow) { return flow.roundRobinPrbs; }
    static double ShareOrder(const Flow& flow) {
        return flow.share.HasCredit() ? -flow.share.Overdue() : INFINITY;
    }

    // Return the UE that a slice's scheduler serves next. The rules are in docs/cell-model.md.
    uint16_t Scheduled(int slice) const {
        const auto order = [&](const Flow& flow) {
            const double prbs = flow.sparePrbs / RECENT_SUBFRAMES;
            const auto& bytes = m_blockBytes[flow.cqi];
            const double prbBytes = bytes.back() / (m_groupPrbs * (bytes.size() - 1));
            switch (controls[slice].scheduler) {
            case Scheduler::WATER_FILLING: return prbs + 1000 / (8 * prbBytes);
            case Scheduler::PROPORTIONAL_FAIR:
                return (flow.averageBytes + Bytes(flow) / AVERAGE_SUBFRAMES) / prbBytes;
            case Scheduler::PROPORTIONAL: return prbs * prbBytes / flow.queueBytes;
            default: return prbs;
            }
        };
        return Least(order, slice);
    }

    Turn ChooseTurn() const {
        Turn turn;
        double longest = 0;
        for (int s = 0; s < static_cast<int>(m_slices.size()); ++s) {
            const uint16_t rnti = Scheduled(s);
            // An idle slice's dedicated groups go to nobody.
            const auto& claim = rnti == NOBODY ? m_slices[s].dedicated : m_slices[s].quota;
            if (claim.Overdue() > longest) {
                longest = claim.Overdue();
                turn = {s, rnti, true, false};
            }
        }
        if (turn.fromQuota) {
            const uint16_t holder = Least(ShareOrder, turn.slice);
            return holder == NOBODY ? turn : Turn{turn.slice, holder, true, true};
        }
        const uint16_t next = Least(RoundRobinPrbs);
        if (next == NOBODY) return {};
        const int slice = flows.at(next).slice;
        return {slice, Scheduled(slice), false, false};
    }

    void Charge(const Turn& turn) {
        if (turn.slice < 0) return;
        Slice& slice = m_slices[turn.slice];
        slice.dedicated.Spend(m_groupPrbs);
        slice.dedicated.LimitDebt(m_groupPrbs);
        if (turn.rnti == NOBODY) return;

        Flow& flow = flows.at(turn.rnti);
        const uint16_t inLine = Least(RoundRobinPrbs, turn.slice);
        (inLine == NOBODY ? flow : flows.at(inLine)).roundRobinPrbs += m_groupPrbs;
        if (turn.fromQuota) slice.quota.Spend(m_groupPrbs);
        if (turn.fromShare) flow.share.Spend(m_groupPrbs);
        else flow.sparePrbs += m_groupPrbs;
        slice.maximum.Spend(m_groupPrbs);

        const int before = Bytes(flow);
        ++flow.groups;
        const double bytes = std::min<double>(Bytes(flow), flow.queueBytes) - before;
        slice.rateLimit.Spend(bytes);
        flow.rateLimit.Spend(bytes);
    }

    std::vector<Slice> m_slices;
    double m_groupPrbs = 0;
    BlockBytes m_blockBytes;
    Turn m_turn;
};

} // namespace ran
