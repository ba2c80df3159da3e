// SPDX-License-Identifier: GPL-2.0-only
//
// ns-3's MAC scheduler, with an `Allocator` deciding who may have each PRB. The MCS, the transport
// block, HARQ and random access stay ns-3's.

#pragma once

#include "allocator.h"
#include "sap_relay.h"

#include <ns3/lte-amc.h>
#include <ns3/lte-common.h>
#include <ns3/pf-ff-mac-scheduler.h>

#include <bit>
#include <deque>
#include <numeric>

namespace ran {

// It stands on three sides of `PfFfMacScheduler`: it hears the MAC's requests, it answers as the
// frequency reuse algorithm so that each PRB has one candidate, and it sees the resulting grants.
class SliceScheduler : public ns3::PfFfMacScheduler,
                       private SchedSapRelay,
                       private PassiveReuse,
                       private ns3::FfMacSchedSapUser {
  public:
    Pair<Allocator> allocators;

    static ns3::TypeId GetTypeId() {
        static const auto id = ns3::TypeId("ran::SliceScheduler")
                                   .SetParent<PfFfMacScheduler>()
                                   .AddConstructor<SliceScheduler>();
        return id;
    }

    SliceScheduler() {
        m_inner = PfFfMacScheduler::GetFfMacSchedSapProvider();
        PfFfMacScheduler::SetFfMacSchedSapUser(this);
        PfFfMacScheduler::SetLteFfrSapProvider(this);
    }

    void SetFfMacSchedSapUser(FfMacSchedSapUser* mac) override { m_mac = mac; }
    FfMacSchedSapProvider* GetFfMacSchedSapProvider() override { return this; }
    void SetLteFfrSapProvider(LteFfrSapProvider*) override {}

    void Configure(Pair<int> prbs, int numSlices) {
        const auto amc = ns3::CreateObject<ns3::LteAmc>();
        m_prbs = prbs;
        for (const Direction d : DIRECTIONS) {
            const int size = d == DOWNLINK ? RbgSize(prbs[d]) : UPLINK_GROUP_PRBS;
            m_numGroups[d] = prbs[d] / size;
            Allocator::BlockBytes bytes(MAX_CQI + 1, std::vector<int>(m_numGroups[d] + 1));
            for (int cqi = 1; cqi <= MAX_CQI; ++cqi) {
                const int mcs = amc->GetMcsFromCqi(cqi);
                for (int n = 1; n <= m_numGroups[d]; ++n) {
                    bytes[cqi][n] = (d == DOWNLINK ? amc->GetDlTbSizeFromMcs(mcs, n * size)
                                                   : amc->GetUlTbSizeFromMcs(mcs, n * size)) /
                                    8;
                }
            }
            allocators[d] = Allocator(numSlices, GroupPrbs(d), std::move(bytes));
            m_usedPrbs[d].assign(numSlices, 0);
        }
    }

    void Admit(uint16_t rnti, int slice) {
        for (Allocator& allocator : allocators) allocator.Admit(rnti, slice);
    }

    void Release(uint16_t rnti) {
        for (Allocator& allocator : allocators) allocator.flows.erase(rnti);
    }

    // Return null for a UE that has no data radio bearer here.
    Flow* Find(Direction d, uint16_t rnti) {
        const auto found = allocators[d].flows.find(rnti);
        return found == allocators[d].flows.end() ? nullptr : &found->second;
    }

    // Return each slice's PRBs summed over the subframes since the last call.
    std::vector<double> TakeUsedPrbs(Direction d) {
        return std::exchange(m_usedPrbs[d], std::vector<double>(m_usedPrbs[d].size()));
    }

  private:
    // The narrowest uplink grant that ns-3's schedulers make.
    static constexpr int UPLINK_GROUP_PRBS = 3;
    // In ns-3, a buffer status report does not yet reflect the grants of this many subframes.
    static constexpr size_t BSR_LAG_SUBFRAMES = 7;
    static constexpr int RLC_HEADER_BYTES = 2; // UM with 10-bit numbers (TS 36.322, 6.2.1.3)
    static constexpr uint8_t FULL_BSR = 63;    // TS 36.321 Table 6.1.3.1-1

    // TS 36.213 Table 7.1.6.1-1.
    static int RbgSize(int prbs) { return prbs <= 10 ? 1 : prbs <= 26 ? 2 : prbs <= 63 ? 3 : 4; }

    // ns-3 never grants the PRBs that are left after the last whole group. Each group counts with
    // its part of them, so that a quota is the same share of the cell at any bandwidth.
    double GroupPrbs(Direction d) const { return static_cast<double>(m_prbs[d]) / m_numGroups[d]; }

    // From the MAC.

    void SchedDlRlcBufferReq(const SchedDlRlcBufferReqParameters& request) override {
        if (Flow* flow = Find(DOWNLINK, request.m_rnti)) {
            flow->queueBytes = request.m_rlcTransmissionQueueSize;
        }
        m_inner->SchedDlRlcBufferReq(request);
    }

    void SchedDlCqiInfoReq(const SchedDlCqiInfoReqParameters& request) override {
        for (const auto& report : request.m_cqiList) {
            if (report.m_cqiType != ns3::CqiListElement_s::P10) continue;
            for (const Direction d : DIRECTIONS) {
                if (Flow* flow = Find(d, report.m_rnti)) flow->cqi = report.m_wbCqi.at(0);
            }
        }
        m_inner->SchedDlCqiInfoReq(request);
    }

    void SchedUlMacCtrlInfoReq(const SchedUlMacCtrlInfoReqParameters& request) override {
        for (const auto& element : request.m_macCeList) {
            Flow* flow = Find(UPLINK, element.m_rnti);
            if (!flow || element.m_macCeType != ns3::MacCeListElement_s::BSR) continue;
            double reported = 0, granted = 0;
            for (const uint8_t level : element.m_macCeValue.m_bufferStatus) {
                reported += ns3::BufferSizeLevelBsr::BsrId2BufferSize(level);
            }
            for (auto& grants : m_recentUplinkBytes) granted += grants[element.m_rnti];
            // A UE with data that got no further grant would not report again.
            flow->queueBytes = reported > 0 ? std::max(reported - granted, 1.0) : 0;
        }
    }

    void SchedDlTriggerReq(const SchedDlTriggerReqParameters& request) override {
        allocators[DOWNLINK].StartSubframe();
        m_rbg = -1;
        m_uplinkTaken.assign(m_prbs[UPLINK], false);
        auto known = request;
        std::erase_if(known.m_dlInfoList, [&](auto& ack) { return !Find(DOWNLINK, ack.m_rnti); });
        for (const auto& feedback : known.m_dlInfoList) {
            Find(DOWNLINK, feedback.m_rnti)->retransmits |=
                feedback.m_harqStatus.at(0) == ns3::DlInfoListElement_s::NACK;
        }
        m_inner->SchedDlTriggerReq(known);
    }

    // ns-3 would give every UE with data the same width. So it is first asked for retransmissions
    // alone, and then once for each UE, with only that UE's PRBs open.
    void SchedUlTriggerReq(const SchedUlTriggerReqParameters& request) override {
        Allocator& allocator = allocators[UPLINK];
        allocator.StartSubframe();
        m_recentUplinkBytes.emplace_back();
        if (m_recentUplinkBytes.size() > BSR_LAG_SUBFRAMES) m_recentUplinkBytes.pop_front();

        auto known = request;
        std::erase_if(known.m_ulInfoList, [&](auto& crc) { return !Find(UPLINK, crc.m_rnti); });
        m_uplinkClosed.assign(m_prbs[UPLINK], false);
        m_inner->SchedUlTriggerReq(known);
        known.m_ulInfoList.clear();

        const auto [first, width] = WidestFreeUplink();
        for (int left = width / UPLINK_GROUP_PRBS; left > 0; --left) allocator.Next();
        int start = first;
        for (const auto& [rnti, flow] : allocator.flows) {
            if (flow.groups == 0) continue;
            m_uplinkClosed.assign(m_prbs[UPLINK], true);
            std::fill_n(m_uplinkClosed.begin() + start, flow.groups * UPLINK_GROUP_PRBS, false);
            start += flow.groups * UPLINK_GROUP_PRBS;
            PassBsr(rnti, FULL_BSR);
            m_inner->SchedUlTriggerReq(known);
            PassBsr(rnti, 0);
        }
    }

    // Return the first PRB and the width. An uplink grant must be contiguous.
    std::pair<int, int> WidestFreeUplink() const {
        std::pair<int, int> widest;
        for (int prb = 0, width = 0; prb < m_prbs[UPLINK]; ++prb) {
            width = m_uplinkTaken[prb] ? 0 : width + 1;
            if (width > widest.second) widest = {prb + 1 - width, width};
        }
        return widest;
    }

    void PassBsr(uint16_t rnti, uint8_t level) {
        SchedUlMacCtrlInfoReqParameters request{};
        auto& element = request.m_macCeList.emplace_back();
        element.m_rnti = rnti;
        element.m_macCeType = ns3::MacCeListElement_s::BSR;
        element.m_macCeValue.m_bufferStatus = {level, 0, 0, 0};
        m_inner->SchedUlMacCtrlInfoReq(request);
    }

    // As the frequency reuse algorithm. In its maps, true is not available.

    std::vector<bool> GetAvailableDlRbg() override {
        return std::vector<bool>(m_numGroups[DOWNLINK]);
    }
    std::vector<bool> GetAvailableUlRbg() override { return m_uplinkClosed; }
    uint16_t GetMinContinuousUlBandwidth() override { return m_prbs[UPLINK]; }

    // ns-3 asks in order, and only about the groups that retransmissions have left.
    bool IsDlRbgAvailableForUe(int rbg, uint16_t rnti) override {
        if (std::exchange(m_rbg, rbg) != rbg) m_rbgOwner = allocators[DOWNLINK].Next();
        return rnti == m_rbgOwner;
    }

    // To the MAC.

    void SchedDlConfigInd(const SchedDlConfigIndParameters& grants) override {
        for (const auto& response : grants.m_buildRarList) {
            TakeUplink(response.m_grant.m_rbStart, response.m_grant.m_rbLen);
        }
        for (const auto& data : grants.m_buildDataList) {
            const auto& dci = data.m_dci;
            Count(DOWNLINK, dci.m_rnti, std::popcount(dci.m_rbBitmap), dci.m_tbsSize.at(0),
                  dci.m_ndi.at(0));
        }
        m_mac->SchedDlConfigInd(grants);
    }

    void SchedUlConfigInd(const SchedUlConfigIndParameters& grants) override {
        for (const auto& dci : grants.m_dciList) {
            TakeUplink(dci.m_rbStart, dci.m_rbLen);
            Count(UPLINK, dci.m_rnti, dci.m_rbLen / UPLINK_GROUP_PRBS, dci.m_tbSize, dci.m_ndi);
            if (dci.m_ndi) m_recentUplinkBytes.back()[dci.m_rnti] += dci.m_tbSize;
        }
        m_mac->SchedUlConfigInd(grants);
    }

    void TakeUplink(int start, int width) {
        std::fill_n(m_uplinkTaken.begin() + start, width, true);
    }

    void Count(Direction d, uint16_t rnti, int groups, int blockBytes, bool isNewData) {
        Flow* flow = Find(d, rnti);
        if (!flow) return;
        m_usedPrbs[d][flow->slice] += groups * GroupPrbs(d);
        if (isNewData) {
            flow->queueBytes = std::max(flow->queueBytes - blockBytes + RLC_HEADER_BYTES, 0.0);
        } else {
            flow->retransmits = true;
            allocators[d].ChargeRetransmission(*flow, groups * GroupPrbs(d));
        }
    }

    FfMacSchedSapUser* m_mac = nullptr;
    Pair<int> m_prbs{}, m_numGroups{};
    Pair<std::vector<double>> m_usedPrbs;
    int m_rbg = -1; // the one that ns-3 last asked about
    uint16_t m_rbgOwner = Allocator::NOBODY;
    std::vector<bool> m_uplinkTaken, m_uplinkClosed;         // by PRB
    std::deque<std::map<uint16_t, int>> m_recentUplinkBytes; // by subframe and RNTI
};

} // namespace ran
