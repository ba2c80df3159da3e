// SPDX-License-Identifier: GPL-2.0-only
//
// Measures one direction of a UE's data radio bearer, from the sender's PDCP to the receiver's.

#pragma once

#include "protocol.h"

#include <ns3/lte-pdcp.h>
#include <ns3/lte-radio-bearer-info.h>
#include <ns3/lte-rlc.h>
#include <ns3/simulator.h>

#include <deque>

namespace ran {

class BearerMeter {
  public:
    // A handover makes new ends, and each must be given here.
    void WatchSender(const ns3::LteDataRadioBearerInfo& end) {
        end.m_pdcp->TraceConnectWithoutContext("TxPDU",
                                               ns3::MakeCallback(&BearerMeter::OnSent, this));
        end.m_rlc->TraceConnectWithoutContext("TxDrop",
                                              ns3::MakeCallback(&BearerMeter::OnFull, this));
    }

    void WatchReceiver(const ns3::LteDataRadioBearerInfo& end) {
        end.m_pdcp->TraceConnectWithoutContext("RxPDU",
                                               ns3::MakeCallback(&BearerMeter::OnRead, this));
    }

    // Report on the time since the last call. The delay is the mean over the bytes served. If there
    // were none it is the oldest packet's age, or unknown if nothing waits.
    BearerReport Take(double bufferBytes) {
        double delayMs = NAN;
        if (m_servedBytes > 0) {
            delayMs = m_byteMs / m_servedBytes;
        } else if (bufferBytes > 0 && !m_underWay.empty()) {
            delayMs = Ms(ns3::Now() - m_underWay.front().sentAt);
        }
        m_byteMs = 0;
        return {std::exchange(m_offeredBytes, 0), std::exchange(m_servedBytes, 0),
                std::exchange(m_droppedBytes, 0), bufferBytes, delayMs};
    }

  private:
    static constexpr int PDCP_HEADER_BYTES = 2; // with 12-bit numbers (TS 36.323, 6.2.3)

    struct Sent {
        ns3::Time sentAt;
        uint32_t bytes;
    };

    static double Ms(ns3::Time time) { return time.GetSeconds() * 1000; }

    void OnSent(uint16_t, uint8_t, uint32_t pduBytes) {
        m_underWay.push_back({ns3::Now(), pduBytes - PDCP_HEADER_BYTES});
        m_offeredBytes += m_underWay.back().bytes;
    }

    // RLC refuses a packet at once, so it is the last one sent.
    void OnFull(ns3::Ptr<const ns3::Packet>) {
        m_droppedBytes += m_underWay.back().bytes;
        m_underWay.pop_back();
    }

    // RLC delivers in order, so any older packet was lost: by HARQ, or in a handover.
    void OnRead(uint16_t, uint8_t, uint32_t pduBytes, uint64_t delayNs) {
        const ns3::Time delay = ns3::NanoSeconds(delayNs), sentAt = ns3::Now() - delay;
        for (; !m_underWay.empty() && m_underWay.front().sentAt < sentAt; m_underWay.pop_front()) {
            m_droppedBytes += m_underWay.front().bytes;
        }
        if (!m_underWay.empty() && m_underWay.front().sentAt == sentAt) m_underWay.pop_front();
        m_servedBytes += pduBytes - PDCP_HEADER_BYTES;
        m_byteMs += (pduBytes - PDCP_HEADER_BYTES) * Ms(delay);
    }

    std::deque<Sent> m_underWay;
    double m_offeredBytes = 0, m_servedBytes = 0, m_droppedBytes = 0, m_byteMs = 0;
};

} // namespace ran
