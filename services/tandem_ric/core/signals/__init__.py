"""Congestion signals: a contextual bandit that tells applications how much to lower their rates.

Each round a learner picks a level (0 is no signal) for each cell and resource (downlink, uplink).
The reward is the UEs' mean score, and the context is the load. The default learner, `conservative`,
plays the signal of `rules`, which also caps each video player (`players`), and tests other
intensities of it in a `switchback` experiment. Zhang et al.'s OLAS learns levels round by round, in
the rApp. Their GASH, in the xApp, shrinks its confidence region with side information from E2.

A score goes from a UE to OLAS in these steps:

    1. The UE's application scores a round (`radio.applications` in simulation). The score comes as
       `messages.Scores`, in an indication (`xapp.southbound`) or over REST (`xapp.api.nodes`).
    2. `control.context.NodeContext.after_send` passes the tick to `aggregation.RoundAggregator`.
       That averages each cell's scores without outliers (`outliers.mean_scores`), and adds the
       levels, load and backlog of their round, which makes a `rounds.RoundReport`.
    3. As a round ends, `inference` bounds the differences between the levels' utilities, and `gash`
       cuts the last proposed region by those bounds. The cuts go into the report.
    4. `control.signal_state` keeps the report. `xapp.state.outbox` sends it as A1 policy status,
       `rapp.state.exchange` receives it, and `rapp.state.learner` takes it once. In simulation it
       is passed on directly.
    5. `agent.SignalAgent` gives it to the learner's `learn`. Unless the whole round is an outlier
       (`outliers.OutlierFilter`), `olas.Olas` adds it to a Bayesian linear model (`regression`,
       over the features of `basis`), and tests the cuts (`cuts`).
    6. `propose` picks the levels of highest upper confidence bound (`ucb`). They return as an A1
       policy, and go to the node as a `messages.Signal`.

`config` has OLAS's hyperparameters, `regions` the algebra of confidence regions, and `baselines`
the other learners.

A new learner is a class that follows `rounds.SignalLearner`, in a module here, and an entry in
`registry.LEARNERS` and in the help of `cli.options`. From outside the package, name its factory
with `--signals module:object`; it is called with a `SignalSpace` and a random generator. The rApp
stores its `state`, so those keys and shapes are a stored format.
"""
