# The rows of the first page's table: a claim, or one cell of a chapter's table. A build leaves out
# any that it lacks. A claim's row may also have:
#   as_percent  true if the paper states its ratio as a percentage
#   answer      paragraphs of the page's answer, as templates like those of families.yml. No result
#               is typed here either.
#   picture     a panel of the page's picture: its title, and words for each reading or control
- claim: pf-test-qcnn
  says: "Power flow, at the paper's settings: test error, hybrid ÷ classical network"
  as_percent: true
  answer:
    - >-
      {% set hybrid = claims["pf-test-qcnn"]["all tuned with equal budgets"] %}
      {% set quantum = claims["pf-test-qnn"]["all tuned with equal budgets"] %}
      {% set detector = claims["fdi-gap-1"]["on unseen time, with both sides tuned"] %}
      {% set longer = claims["fdi-gap-1"]["the same on unseen time, t = 10"] %}
      {% if hybrid.high < 1 and quantum.high < 1 and detector.low > 0 %}**Yes, even when the classical rival is tuned too.**
      {% elif hybrid.high < 1 or quantum.high < 1 %}**In some of our tests but not in all, once the classical rival is tuned too.**
      {% elif detector.low > 0 or longer.low > 0 %}**Not in our tests, except at a puzzle that was made to suit the circuit.**
      {% else %}**Not in our tests, once the classical rival is tuned too.**
      {% endif %}
    - >-
      {% set ratio = claims["pf-test-qcnn"] %}
      {% set both = ratio["all tuned with equal budgets"] %}
      {% set linear = ratio["tuned QCNN ÷ Huber regression"] %}
      {% macro outcome(ratio) %}{{ ratio.against(1, "beats", "loses to", "does not clearly beat") }}{% endmacro %}
      When both are tuned, the first paper's hybrid has {{ both | rounded }} times the squared error of
      its classical network, {{ both.against(1, "so it wins", "so it loses", "a gap that may be chance") }}.
      The hybrid {{ outcome(linear) }} a linear fit that resists outliers in the training data.
      {% if "robust loss and a linear path in both" in ratio %}
      If both networks are rebuilt to resist outliers too, the hybrid
      {{ outcome(ratio["robust loss and a linear path in both"]) }} the classical one.
      {% endif %}
  picture:
    title: "Power flow: hybrid's error ÷ classical network's"
    rows:
      default: Ours, at the paper's settings
      only the quantum models tuned: Only the hybrid tuned (unfair)
      all tuned with equal budgets: Both tuned
      robust loss and a linear path in both: Both rebuilt to resist outliers

- claim: pf-test-qnn
  says: Test error, quantum ÷ classical network
  as_percent: true

- claim: pf-linear-worst
  says: Angle error, classical network ÷ linear regression

- claim: fdi-gap-1
  says: "False data: points gained over the paper's network"
  paper: over 25
  answer:
    - >-
      {% set gap = claims["fdi-gap-1"] %}
      {% set fair = gap["on unseen time, with both sides tuned"] %}
      {% set longer = gap["the same on unseen time, t = 10"] %}
      {% macro outcome(gain) %}{{ gain.against(0, "lose to", "beat", "do not clearly beat") }}{% endmacro %}
      The second paper's quantum features {{ outcome(gap.default) }} its classical network. On a
      stretch of time that no learner has seen, and with both sides tuned, they {{ outcome(fair) }}
      a vote of three classical learners
      {%- if fair.low > 0 %}, by {{ fair | rounded }} points{% endif %}.
      {% if longer.low > 0 and not fair.low > 0 %}
      They win clearly on a harder puzzle, whose labels are made anew by a longer circuit, if the
      quantum learner is given that circuit and runs it without noise.
      {% endif %}
      An ordinary computer simulates the circuit with ease.
  picture:
    title: "False data: points of accuracy gained"
    rows:
      default: Ours, over the paper's network
      over the best classical learner: Over the best tuned learner
      the same on unseen time, t = 1: … on unseen time
      on unseen time, with both sides tuned: Both tuned, over a vote

- table: 12_detection/fair_gap
  row: "1"
  column: Over the best classical learner
  says: "[Points gained over a tuned classical learner](../notebooks/12_detection.ipynb#is-the-classical-learner-a-fair-one)"
- table: 12_detection/fair_gap
  row: "1"
  column: The same, on unseen time
  says: "[… on a stretch of time that neither has seen](../notebooks/12_detection.ipynb#is-the-classical-learner-a-fair-one)"
