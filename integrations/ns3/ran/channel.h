// SPDX-License-Identifier: GPL-2.0-only
//
// The radio channel: each UE has the path loss at which it measures a given CQI, and is heard in no
// cell but its own. So there is no interference between cells, as in Tandem's cell model.

#pragma once

#include "protocol.h"

#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/enum.h>
#include <ns3/integer.h>
#include <ns3/lte-amc.h>
#include <ns3/lte-helper.h>
#include <ns3/lte-spectrum-value-helper.h>
#include <ns3/mobility-model.h>
#include <ns3/propagation-loss-model.h>
#include <ns3/spectrum-channel.h>

namespace ran {

class Channel {
  public:
    // Call it before `lte` installs a device.
    explicit Channel(ns3::Ptr<ns3::LteHelper> lte) {
        using namespace ns3;
        // ns-3 always adapts the uplink by this model, so one SINR gives one CQI in both
        // directions.
        Config::SetDefault("ns3::LteAmc::AmcModel", EnumValue(LteAmc::PiroEW2010));
        Config::SetDefault("ns3::LteEnbPhy::TxPower", DoubleValue(ENB_DBM));
        Config::SetDefault("ns3::LteEnbPhy::NoiseFigure", DoubleValue(NOISE_FIGURE_DB));
        Config::SetDefault("ns3::LteUePhy::NoiseFigure", DoubleValue(NOISE_FIGURE_DB));
        // A UE sends the same power in each PRB, whatever its path loss and its grant's width.
        Config::SetDefault("ns3::LteUePowerControl::ClosedLoop", BooleanValue(false));
        Config::SetDefault("ns3::LteUePowerControl::Alpha", DoubleValue(0));
        Config::SetDefault("ns3::LteUePowerControl::PoNominalPusch", IntegerValue(UE_PRB_DBM));

        lte->SetPathlossModelType(MatrixPropagationLossModel::GetTypeId());
        lte->SetPathlossModelAttribute("DefaultLoss", DoubleValue(UNHEARD_DB));
        lte->SetSpectrumChannelAttribute("MaxLossDb", DoubleValue(UNHEARD_DB - 1));
        lte->Initialize();
        const Pair<Ptr<SpectrumChannel>> channels{lte->GetDownlinkSpectrumChannel(),
                                                  lte->GetUplinkSpectrumChannel()};
        for (const Direction d : DIRECTIONS) {
            m_loss[d] =
                DynamicCast<MatrixPropagationLossModel>(channels[d]->GetPropagationLossModel());
        }
        FindSinrs();
    }

    void Link(ns3::Ptr<ns3::Node> enb, ns3::Ptr<ns3::Node> ue, int downlinkPrbs, int cqi) {
        const double neededDbm = PRB_NOISE_DBM + NOISE_FIGURE_DB + m_sinrDb[cqi];
        const double enbPrbDbm = ENB_DBM - 10 * std::log10(downlinkPrbs);
        SetLoss(enb, ue, {enbPrbDbm - neededDbm, UE_PRB_DBM - neededDbm});
    }

    void Unlink(ns3::Ptr<ns3::Node> enb, ns3::Ptr<ns3::Node> ue) {
        SetLoss(enb, ue, {UNHEARD_DB, UNHEARD_DB});
    }

  private:
    static constexpr double ENB_DBM = 30, NOISE_FIGURE_DB = 9; // ns-3's for an eNB and for a UE
    static constexpr int UE_PRB_DBM = 0;              // chosen: 100 PRBs stay under a UE's 23 dBm
    static constexpr double PRB_NOISE_DBM = -121.447; // −174 dBm/Hz over 180 kHz
    static constexpr double UNHEARD_DB = 1000;

    void SetLoss(ns3::Ptr<ns3::Node> enb, ns3::Ptr<ns3::Node> ue, Pair<double> lossDb) {
        for (const Direction d : DIRECTIONS) {
            m_loss[d]->SetLoss(enb->GetObject<ns3::MobilityModel>(),
                               ue->GetObject<ns3::MobilityModel>(), lossDb[d]);
        }
    }

    // Ask ns-3's link adaptation where each CQI begins, and take the middle of its range. The
    // highest has no end, and is taken to be as wide as the one below.
    void FindSinrs() {
        const auto amc = ns3::CreateObject<ns3::LteAmc>();
        ns3::SpectrumValue sinr(ns3::LteSpectrumValueHelper::GetSpectrumModel(100, 6)); // any band
        std::array<double, MAX_CQI + 2> fromDb{};
        double db = -20;
        for (int cqi = 1; cqi <= MAX_CQI; fromDb[cqi++] = db) {
            while (amc->CreateCqiFeedbacks(sinr = std::pow(10, db / 10)).at(0) < cqi) db += 0.01;
        }
        fromDb[MAX_CQI + 1] = 2 * fromDb[MAX_CQI] - fromDb[MAX_CQI - 1];
        for (int cqi = 1; cqi <= MAX_CQI; ++cqi)
            m_sinrDb[cqi] = (fromDb[cqi] + fromDb[cqi + 1]) / 2;
    }

    Pair<ns3::Ptr<ns3::MatrixPropagationLossModel>> m_loss;
    std::array<double, MAX_CQI + 1> m_sinrDb{};
};

} // namespace ran
