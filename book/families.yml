# The questions that the claims bear on, in the order of the first page and the verdicts page.
#   family    the name that a Claim gives as its `family`
#   finding   a Jinja template of the answer: one plain sentence, with one or two numbers.
#             claims[id][name] is the Interval of a reading or a control, claims[id].default is that
#             of the default reading, and `rounded` gives an interval's value to two digits.
#   details   another template, with the intervals, which only the verdicts page shows
# No result is typed here: a word such as "Yes" must follow from an interval.

- family: hybrid
  question: Does the hybrid network predict power flow better than the classical one?
  finding: >-
    {% set ratio = claims["pf-test-qcnn"] %}
    {% set both = ratio["all tuned with equal budgets"] %}
    {% if both.high < 1 %}{{ "Yes" if ratio.default.high < 1 else "When both are tuned" }}:
    {% elif ratio.default.high < 1 %}Only until the classical one is tuned:
    {% elif ratio["only the quantum models tuned"].high < 1 %}Only if the hybrid alone is tuned:
    {% else %}{{ "No" if both.low > 1 else "Not clearly" }}:{% endif %}
    with both tuned, its squared error is {{ both | rounded }} times the classical network's, where
    the paper reports 0.48 times.
  details: >-
    {% set ratio = claims["pf-test-qcnn"] %}
    That ratio is {{ ratio.default }} at the paper's settings,
    {{ ratio["only the quantum models tuned"] }} with only the hybrid tuned, and
    {{ ratio["all tuned with equal budgets"] }} with both tuned.

- family: pure-quantum
  question: Does the purely quantum network beat the classical one?
  finding: >-
    {% set ratio = claims["pf-test-qnn"] %}
    {% set both = ratio["all tuned with equal budgets"] %}
    {% if ratio.default.low > 1 and both.low > 1 %}
    {{ "No" if ratio["deeper QNN ÷ tuned NN"].low > 1 else "Not with the paper's circuit" }}:
    {% elif ratio.default.high < 1 and both.high < 1 %}Yes:
    {% else %}Not clearly:{% endif %}
    its squared error is {{ ratio.default | rounded }} times the classical network's, where the paper
    reports 0.59 times.
  details: >-
    {% set ratio = claims["pf-test-qnn"] %}
    That ratio is {{ ratio.default }} at the paper's settings,
    {{ ratio["all tuned with equal budgets"] }} with both tuned, and
    {{ ratio["deeper QNN ÷ tuned NN"] }} with a deeper circuit of our own.

- family: robustness
  question: Does corrupted training data harm the hybrid less?
  finding: >-
    {% set growth = claims["pf-robust-qcnn"] %}
    {% set ratio = growth["where both learn"] %}
    {{ ratio.against(1, "Slightly" if ratio.value > 0.9 else "Yes", "No", "Not clearly") }}:
    ten times as many corrupted rows change its error by
    {{ "{:+.0%}".format(growth["the QCNN's growth there"].value - 1) }}, and the classical network's by
    {{ "{:+.0%}".format(growth["the NN's growth there"].value - 1) }}.
  details: >-
    {% set growth = claims["pf-robust-qcnn"] %}
    From 1% to 10% of corrupted rows, in the seeds where both networks learn, the hybrid's error grows
    by a factor of {{ growth["the QCNN's growth there"] }}, and the classical network's by
    {{ growth["the NN's growth there"] }}.

- family: classical
  question: Is the paper's classical network a strong rival?
  finding: >-
    {% set ratio = claims["pf-linear-worst"]["NN ÷ Huber regression"] %}
    {{ ratio.against(1, "It beats a linear fit", "No", "It ties with a linear fit") }}: its squared
    error is {{ ratio | rounded }} times that of a linear fit that resists outliers.
  details: >-
    That ratio is {{ claims["pf-linear-worst"]["NN ÷ Huber regression"] }}. For the paper's hybrid,
    once it is tuned, it is {{ claims["pf-test-qcnn"]["tuned QCNN ÷ Huber regression"] }}.

- family: detection-gap
  question: Do quantum features detect false data better, on labels that were built for them?
  finding: >-
    {% set gap = claims["fdi-gap-1"] %}
    {% set fair = gap["on unseen time, with both sides tuned"] %}
    {% if not gap.default.low > 0 %}Not clearly:
    {% elif not fair.low > 0 %}Mostly against a weak rival:
    {% elif fair.high < gap.default.low %}Yes, but mostly against a weak rival:
    {% else %}Yes:{% endif %}
    they gain {{ gap.default | rounded }} percentage points of accuracy on the paper's network, and
    {{ fair | rounded }} on a vote of three tuned classical learners
    {%- if fair.low <= 0 <= fair.high %}, which these seeds cannot tell from a tie{% endif %}.
  details: >-
    {% set gap = claims["fdi-gap-1"] %}
    The first gain is {{ gap.default }}, where the paper has over 25. The second is on a stretch of
    time that no learner has seen. It is
    {{ gap["on unseen time, with both sides tuned"] }}, with a tuned learner on the features. The
    paper's network on the features leads the best single learner there by
    {{ gap["the same on unseen time, t = 1"] }}. That
    becomes {{ gap["the same on unseen time, t = 10"] }} if a circuit that runs ten times as long makes
    the labels anew, and the network is given that circuit.

- family: waveforms
  question: Does evolving the waveform, or making it faster, widen the lead on the paper's network?
  finding: >-
    {% set trend = claims["fdi-trend"] %}
    {% set evolution = trend["what evolution adds to the gap"] %}
    Our short searches {{ evolution.against(0, "narrow it", "widen it", "have no clear effect") }},
    and the fastest waveform changes it by {{ trend.default | rounded }} percentage points, where the
    paper's figures imply a gain of 18.
  details: >-
    {% set trend = claims["fdi-trend"] %}
    The searches add {{ trend["what evolution adds to the gap"] }} points. The shortest wavelength adds
    {{ trend.default }}, or {{ trend["a ridge of 1.1, no evolution"] }} with smoother labels and no
    search.

- family: linear-solvers
  question: Does the published demonstration of a quantum linear solver for power flow hold?
  finding: >-
    {% set first = claims["qpf-first-step"] %}
    {{ "Yes, on its five buses, though it tests no speed-up" if first.default.high < 2e-4
       else "Not as it is printed" }}:
    our first step is within {{ "{:.5f}".format(first.default.value) }} of its table, which we know
    second hand.
  details: >-
    The stressed case of Feng et al. takes us {{ claims["qpf-stressed"].default | rounded }}
    iterations, where they have 34.
