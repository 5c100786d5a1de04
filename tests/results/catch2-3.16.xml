<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="cv3" rng-seed="2363680767" xml-format-version="3" catch2-version="3.16.0">
  <TestCase name="sums" tags="[bench]" filename="c.cpp" line="10">
    <BenchmarkResults name="short" samples="5" resamples="100" iterations="18" clockResolution="37.6508" estimatedDuration="190980">
      <!-- All values in nano seconds -->
      <mean value="151.667" lowerBound="150.556" upperBound="153.111" ci="0.95"/>
      <standardDeviation value="1.46566" lowerBound="0.272166" upperBound="2.17732" ci="0.95"/>
      <outliers variance="0.16" lowMild="1" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <Section name="a &lt;b> &amp; &quot;c&quot;" filename="c.cpp" line="12">
      <Section name="inner" filename="c.cpp" line="12">
        <BenchmarkResults name="löng" samples="5" resamples="100" iterations="36" clockResolution="37.6508" estimatedDuration="190980">
          <!-- All values in nano seconds -->
          <mean value="1040.31" lowerBound="1039.53" upperBound="1043.44" ci="0.95"/>
          <standardDeviation value="1.57649" lowerBound="0.136083" upperBound="2.05485" ci="0.95"/>
          <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
      </Section>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <BenchmarkResults name="short" samples="5" resamples="100" iterations="10" clockResolution="37.6508" estimatedDuration="205200">
      <!-- All values in nano seconds -->
      <mean value="132.96" lowerBound="132.16" upperBound="134" ci="0.95"/>
      <standardDeviation value="1.01705" lowerBound="0.474974" upperBound="1.46969" ci="0.95"/>
      <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
    </BenchmarkResults>
    <Section name="other" filename="c.cpp" line="13">
      <BenchmarkResults name="löng" samples="5" resamples="100" iterations="16" clockResolution="37.6508" estimatedDuration="193440">
        <!-- All values in nano seconds -->
        <mean value="2448.51" lowerBound="2313.28" upperBound="2718.75" ci="0.95"/>
        <standardDeviation value="269.869" lowerBound="0.488301" upperBound="330.681" ci="0.95"/>
        <outliers variance="0.18971" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="generated" filename="c.cpp" line="15">
    <BenchmarkResults name="sum" samples="5" resamples="100" iterations="10" clockResolution="37.6508" estimatedDuration="203450">
      <!-- All values in nano seconds -->
      <mean value="136.4" lowerBound="133" upperBound="142.4" ci="0.95"/>
      <standardDeviation value="6.14492" lowerBound="0.489898" upperBound="7.83837" ci="0.95"/>
      <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <BenchmarkResults name="sum" samples="5" resamples="100" iterations="17" clockResolution="37.6508" estimatedDuration="188360">
      <!-- All values in nano seconds -->
      <mean value="250.541" lowerBound="250.306" upperBound="250.659" ci="0.95"/>
      <standardDeviation value="0.24225" lowerBound="0" upperBound="0.316993" ci="0.95"/>
      <outliers variance="0.16" lowMild="0" lowSevere="1" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="throws" filename="c.cpp" line="16">
    <BenchmarkResults name="boom">
      <failed message="no input"/>
    </BenchmarkResults>
    <Exception filename="c.cpp" line="16">
      no input
    </Exception>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="wrong" filename="c.cpp" line="17">
    <BenchmarkResults name="timed" samples="5" resamples="100" iterations="294" clockResolution="37.6508" estimatedDuration="188160">
      <!-- All values in nano seconds -->
      <mean value="128.584" lowerBound="128.541" upperBound="128.68" ci="0.95"/>
      <standardDeviation value="0.071684" lowerBound="0.0156018" upperBound="0.0956357" ci="0.95"/>
      <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <Expression success="false" type="REQUIRE" filename="c.cpp" line="17">
      <Original>
        sum(3) == 4
      </Original>
      <Expanded>
        3 == 4
      </Expanded>
    </Expression>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="asserts inside" filename="c.cpp" line="18">
    <BenchmarkResults name="checked">
      <Expression success="false" type="REQUIRE" filename="c.cpp" line="18">
        <Original>
          sum(3) == 5
        </Original>
        <Expanded>
          3 == 5
        </Expanded>
      </Expression>
      <failed message="{ nested assertion failed }"/>
    </BenchmarkResults>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="one section fails" filename="c.cpp" line="19">
    <Section name="good" filename="c.cpp" line="19">
      <BenchmarkResults name="b" samples="5" resamples="100" iterations="268" clockResolution="37.6508" estimatedDuration="187600">
        <!-- All values in nano seconds -->
        <mean value="141.41" lowerBound="134.411" upperBound="162.368" ci="0.95"/>
        <standardDeviation value="13.9554" lowerBound="0.029513" upperBound="17.1245" ci="0.95"/>
        <outliers variance="0.187165" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <Section name="bad" filename="c.cpp" line="19">
      <Expression success="false" type="CHECK" filename="c.cpp" line="19">
        <Original>
          sum(2) == 0
        </Original>
        <Expanded>
          1 == 0
        </Expanded>
      </Expression>
      <BenchmarkResults name="b" samples="5" resamples="100" iterations="282" clockResolution="37.6508" estimatedDuration="187530">
        <!-- All values in nano seconds -->
        <mean value="128.756" lowerBound="128.613" upperBound="129.006" ci="0.95"/>
        <standardDeviation value="0.240219" lowerBound="0.0173723" upperBound="0.316828" ci="0.95"/>
        <outliers variance="0.16" lowMild="1" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="1" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="may fail" tags="[!mayfail]" filename="c.cpp" line="20">
    <Expression success="false" type="CHECK" filename="c.cpp" line="20">
      <Original>
        sum(2) == 0
      </Original>
      <Expanded>
        1 == 0
      </Expanded>
    </Expression>
    <BenchmarkResults name="b" samples="5" resamples="100" iterations="284" clockResolution="37.6508" estimatedDuration="187440">
      <!-- All values in nano seconds -->
      <mean value="116.08" lowerBound="112.029" upperBound="128.225" ci="0.95"/>
      <standardDeviation value="8.09368" lowerBound="0.0137999" upperBound="9.92216" ci="0.95"/>
      <outliers variance="0.174288" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="plain" filename="c.cpp" line="21">
    <OverallResult success="true" skips="0">
      <StdOut>
hello &lt;x>
      </StdOut>
    </OverallResult>
  </TestCase>
  <TestCase name="optimised away" filename="c.cpp" line="22">
    <BenchmarkResults name="nothing" samples="5" resamples="100" iterations="5772" clockResolution="37.6508" estimatedDuration="173160">
      <!-- All values in nano seconds -->
      <mean value="7.01746" lowerBound="6.1885" upperBound="8.65461" ci="0.95"/>
      <standardDeviation value="1.63208" lowerBound="0.000762301" upperBound="2.00571" ci="0.95"/>
      <outliers variance="0.579202" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="skips" filename="c.cpp" line="25">
    <Skip filename="c.cpp" line="25">
      no GPU
    </Skip>
    <OverallResult success="true" skips="1"/>
  </TestCase>
  <TestCase name="skips inside" filename="c.cpp" line="26">
    <BenchmarkResults name="never">
      <Skip filename="c.cpp" line="26">
        no GPU
      </Skip>
      <failed message="{ nested SKIP() called }"/>
    </BenchmarkResults>
    <OverallResult success="true" skips="1"/>
  </TestCase>
  <OverallResults successes="1" failures="4" expectedFailures="1" skips="2"/>
  <OverallResultsCases successes="4" failures="4" expectedFailures="1" skips="2"/>
</Catch2TestRun>
