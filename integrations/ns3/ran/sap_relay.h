// SPDX-License-Identifier: GPL-2.0-only
//
// The parts of ns-3's scheduler interfaces that `SliceScheduler` has no use for.

#pragma once

#include <ns3/ff-mac-sched-sap.h>
#include <ns3/lte-ffr-sap.h>

namespace ran {

// Passes primitives of the FemtoForum MAC scheduler API from the MAC to ns-3's scheduler.
class SchedSapRelay : public ns3::FfMacSchedSapProvider {
  public:
    void SchedDlPagingBufferReq(const SchedDlPagingBufferReqParameters& request) override {
        m_inner->SchedDlPagingBufferReq(request);
    }
    void SchedDlMacBufferReq(const SchedDlMacBufferReqParameters& request) override {
        m_inner->SchedDlMacBufferReq(request);
    }
    void SchedDlRachInfoReq(const SchedDlRachInfoReqParameters& request) override {
        m_inner->SchedDlRachInfoReq(request);
    }
    void
    SchedUlNoiseInterferenceReq(const SchedUlNoiseInterferenceReqParameters& request) override {
        m_inner->SchedUlNoiseInterferenceReq(request);
    }
    void SchedUlSrInfoReq(const SchedUlSrInfoReqParameters& request) override {
        m_inner->SchedUlSrInfoReq(request);
    }
    void SchedUlCqiInfoReq(const SchedUlCqiInfoReqParameters& request) override {
        m_inner->SchedUlCqiInfoReq(request);
    }

  protected:
    ns3::FfMacSchedSapProvider* m_inner = nullptr;
};

// A frequency reuse algorithm that takes no measurements and changes no power.
class PassiveReuse : public ns3::LteFfrSapProvider {
    using Sap = ns3::FfMacSchedSapProvider;

  public:
    void ReportDlCqiInfo(const Sap::SchedDlCqiInfoReqParameters&) override {}
    void ReportUlCqiInfo(const Sap::SchedUlCqiInfoReqParameters&) override {}
    void ReportUlCqiInfo(std::map<uint16_t, std::vector<double>>) override {}
    bool IsUlRbgAvailableForUe(int, uint16_t) override { return true; }
    uint8_t GetTpc(uint16_t) override { return 1; } // 0 dB (TS 36.213 Table 5.1.1.1-2)
};

} // namespace ran
