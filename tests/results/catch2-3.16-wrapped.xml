<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="lv3" rng-seed="2136517607" xml-format-version="3" catch2-version="3.16.0">
  <TestCase name="a test whose name is so long that it does not fit on one line of the console reporter's output at all" filename="l.cpp" line="3">
    <Section name="a section whose name is so long that it does not fit on one line of the console reporter's output" filename="l.cpp" line="4">
      <BenchmarkResults name="a benchmark with a name that is long enough to be wrapped over three lines of it 100" samples="2" resamples="100" iterations="19" clockResolution="91.6621" estimatedDuration="185516">
        <!-- All values in nano seconds -->
        <mean value="227.368" lowerBound="218.947" upperBound="235.789" ci="0.95"/>
        <standardDeviation value="8.42105" lowerBound="0" upperBound="0" ci="0.95"/>
        <outliers variance="0.25" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <BenchmarkResults name="sum_of_integers_from_zero_to_one_hundred_without_a_break" samples="2" resamples="100" iterations="30" clockResolution="91.6621" estimatedDuration="188580">
        <!-- All values in nano seconds -->
        <mean value="194.933" lowerBound="194.767" upperBound="194.933" ci="0.95"/>
        <standardDeviation value="0.166667" lowerBound="0" upperBound="0" ci="0.95"/>
        <outliers variance="0.25" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <BenchmarkResults name="std::unordered_map&lt;std::string,std::vector&lt;int>>::find(key)" samples="2" resamples="100" iterations="1" clockResolution="91.6621" estimatedDuration="3.78012e+06">
        <!-- All values in nano seconds -->
        <mean value="1.86062e+06" lowerBound="1.85949e+06" upperBound="1.86062e+06" ci="0.95"/>
        <standardDeviation value="1132" lowerBound="0" upperBound="0" ci="0.95"/>
        <outliers variance="0.25" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <OverallResults successes="0" failures="0" expectedFailures="0" skips="0"/>
  <OverallResultsCases successes="1" failures="0" expectedFailures="0" skips="0"/>
</Catch2TestRun>
